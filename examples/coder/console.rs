//! One keyboard for two things: a line answers the question on the screen, or else goes to the model.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use agent_core::agent::{Event, Inbox};
use agent_core::message::Message;
use agent_core::tool::PendingCall;
use agent_core::{Agent, Conversation, Decision};
use tokio::sync::{Notify, oneshot};

pub struct Console {
    screen: Box<dyn Fn(&str) + Send + Sync>,
    inbox: Inbox,
    /// Takes the next line, while a question is on the screen.
    answer: Mutex<Option<oneshot::Sender<String>>>,
    /// The calls of one reply can ask at once.
    turn_to_ask: tokio::sync::Mutex<()>,
    typed: Notify,
    is_closed: AtomicBool,
}

impl Console {
    pub fn new(screen: impl Fn(&str) + Send + Sync + 'static) -> Self {
        Self {
            screen: Box::new(screen),
            inbox: Inbox::new(),
            answer: Mutex::default(),
            turn_to_ask: tokio::sync::Mutex::default(),
            typed: Notify::new(),
            is_closed: false.into(),
        }
    }

    pub fn enter(&self, line: String) {
        match self.expect(None) {
            Some(answer) => drop(answer.send(line)),
            None if line.trim().is_empty() => {}
            None => self.inbox.send(line),
        }
        self.typed.notify_one();
    }

    /// There will be no more lines, so any question is denied.
    pub fn close(&self) {
        self.is_closed.store(true, Ordering::SeqCst);
        self.expect(None);
        self.typed.notify_one();
    }

    /// Serves `task` and each later message. The conversation is what remembers an "always".
    pub async fn chat(self: &Arc<Self>, agent: &Agent, mut task: &str) -> Conversation {
        let mut conversation = Conversation::new();
        loop {
            let asker = self.clone();
            let watcher = self.clone();
            let run =
                agent.run(std::mem::take(&mut task)).continuing(&mut conversation).listen_to(&self.inbox);
            let run =
                run.approve(move |call| asker.clone().ask(call)).on_event(move |event| watcher.report(event));
            let outcome = run.await;
            self.show(&outcome.as_ref().map_or_else(ToString::to_string, ToString::to_string));
            // A message that came during the last reply has joined the conversation, and has no answer yet.
            if outcome.is_ok() && matches!(conversation.messages().last(), Some(Message::User(_))) {
                continue;
            }
            while self.inbox.is_empty() {
                if self.is_closed.load(Ordering::SeqCst) {
                    return conversation;
                }
                self.typed.notified().await;
            }
        }
    }

    async fn ask(self: Arc<Self>, call: PendingCall) -> Decision {
        let _turn = self.turn_to_ask.lock().await;
        let (answer, line) = oneshot::channel();
        self.expect(Some(answer));
        let details = call.preview.as_ref().unwrap_or(&call.arguments).trim_end();
        self.show(&format!("{details}\nAllow {}? [y]es, [a]lways, or say why not", call.name));
        if self.is_closed.load(Ordering::SeqCst) {
            self.expect(None);
        }
        match line.await.unwrap_or_default().trim() {
            "y" | "yes" => Decision::approve(),
            "a" | "always" => Decision::approve().always(),
            reason => Decision::deny(reason),
        }
    }

    fn expect(&self, answer: Option<oneshot::Sender<String>>) -> Option<oneshot::Sender<String>> {
        std::mem::replace(&mut self.answer.lock().unwrap_or_else(PoisonError::into_inner), answer)
    }

    fn report(&self, event: &Event) {
        match event {
            Event::Progress { progress, .. } => {
                self.show(&format!("  {}", progress.message.lines().last().unwrap_or_default()));
            }
            Event::CallFinished(call) => self.show(&call.to_string()),
            _ => {}
        }
    }

    /// A control character in a file or in a command could redraw the diff that is being approved.
    fn show(&self, text: &str) {
        (self.screen)(
            &text.replace(|letter: char| letter.is_control() && !"\n\t".contains(letter), "\u{FFFD}"),
        );
    }
}
