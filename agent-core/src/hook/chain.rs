//! The hooks that one call passes, and the rules for asking them.

use std::collections::BTreeSet;

use super::attached::{Attached, Layer};
use super::body::Body;
use super::contract::Flow;
use super::info::{Place, RunInfo};
use crate::BoxFuture;
use crate::id::digest;
use crate::tool::{Outcome, PendingCall, Scope, ToolContext, ToolError, ToolSpec};

/// Outermost first: the hooks of the calls that led here, the agent's, and the tool's own.
#[derive(Clone, Default)]
pub(crate) struct CallHooks {
    chain: Vec<Attached>,
    /// The tools that `retain_tools` withheld from the requests that led here.
    pub(crate) withheld: BTreeSet<String>,
    pub(crate) place: Place,
}

/// Whether `before_tool` has seen a call before.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Pass {
    #[default]
    First,
    Recheck,
}

/// A hook's wish to have a person asked.
pub(crate) struct Ask {
    /// Names the hook in any process. If a new build gives another, the person is only asked once more.
    pub(crate) asker: String,
    pub(crate) reason: String,
}

#[derive(Clone)]
pub(crate) struct HookStop {
    pub(crate) reason: String,
    /// The hook's, which tells whose run it is to end.
    pub(crate) level: usize,
}

pub(crate) enum Objection {
    Refused(ToolError),
    Stopped(HookStop),
}

impl From<ToolError> for Objection {
    fn from(error: ToolError) -> Self {
        Self::Refused(error)
    }
}

type Normalize<'a> = dyn Fn(String) -> BoxFuture<'a, Result<String, ToolError>> + Sync + 'a;
type Innermost<'a> = dyn Fn(ToolContext) -> BoxFuture<'a, Outcome> + Sync + 'a;

impl CallHooks {
    /// These hooks, which know no name for the next tool, and then those of one more level.
    pub(crate) fn and(&self, more: &[Attached]) -> Self {
        let mut joined = self.clone();
        // The hooks of a wrapped tool cover no other.
        joined.chain.retain(|attached| attached.layer != Layer::Inner);
        for attached in &mut joined.chain {
            attached.known_as = None;
            attached.layer = Layer::This;
        }
        let level = self.levels();
        for attached in more {
            match joined.chain.iter_mut().find(|known| known.is_same(attached)) {
                Some(known) => {
                    known.known_as = known.known_as.take().or(attached.known_as.clone());
                    if attached.layer == Layer::This {
                        known.layer = Layer::This;
                    }
                }
                None => joined.chain.push(Attached { level, ..attached.clone() }),
            }
        }
        joined
    }

    /// These hooks of a wrapper, for its call of the wrapped tool, whose `own` they have to include.
    pub(crate) fn passed_on(&self, own: &[Attached]) -> Option<Self> {
        if !own.iter().all(|own| self.any(|attached| attached.is_same(own))) {
            return None;
        }
        let mut hooks = self.clone();
        for attached in &mut hooks.chain {
            attached.layer = match own.iter().find(|own| own.is_same(attached)) {
                Some(own) if attached.layer == Layer::Inner => own.layer,
                _ => Layer::Outer,
            };
        }
        Some(hooks)
    }

    pub(crate) fn levels(&self) -> usize {
        self.chain.last().map_or(0, |innermost| innermost.level + 1)
    }

    pub(crate) fn any(&self, is_it: impl FnMut(&Attached) -> bool) -> bool {
        self.chain.iter().any(is_it)
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.chain.is_empty()
    }

    /// Whether a call may be made, under these hooks, of another tool that has the hooks `own`.
    pub(crate) fn offers(&self, spec: &ToolSpec, own: &[Attached], scope: &Scope) -> bool {
        let is_outer =
            |outer: &&Attached| outer.layer != Layer::Inner && !own.iter().any(|own| own.is_same(outer));
        let mut outer = self.chain.iter().filter(is_outer);
        let offers = |attached: &Attached, spec| attached.hook.offers(spec, &self.info(scope, spec));
        !self.withheld.contains(&spec.name)
            && outer.all(|attached| offers(attached, spec))
            && own.iter().all(|attached| offers(attached, attached.view(spec)))
    }

    /// Whether the tool whose chain this is would be offered now.
    pub(crate) fn still_offer(&self, spec: &ToolSpec, scope: &Scope) -> bool {
        self.chain.iter().all(|attached| {
            let spec = attached.view(spec);
            attached.hook.offers(spec, &self.recheck_info(scope, spec))
        })
    }

    /// Leaves `call` with arguments that every hook has seen.
    pub(crate) async fn before(
        &self,
        call: &mut PendingCall,
        spec: &ToolSpec,
        scope: &Scope,
        pass: Pass,
        normalize: &Normalize<'_>,
    ) -> Result<Vec<Ask>, Objection> {
        let mut reasons = vec![None; self.chain.len()];
        // The hooks before this position have not seen the call as it now is.
        let mut outdated = if pass == Pass::Recheck { self.chain.len() } else { 0 };
        for (position, attached) in self.chain.iter().enumerate().filter(|_| pass == Pass::First) {
            let mut shown = attached.view_call(call).into_owned();
            let info = self.info(scope, attached.view(spec));
            reasons[position] = reason_to_ask(attached.hook.before_tool(&mut shown, &info).await, attached)?;
            if shown.arguments != call.arguments {
                let edited = normalize(shown.arguments).await?;
                if edited != call.arguments {
                    call.arguments = edited;
                    outdated = position;
                }
            }
        }
        for (attached, reason) in self.chain[..outdated].iter().zip(&mut reasons) {
            let mut shown = attached.view_call(call).into_owned();
            let info = self.recheck_info(scope, attached.view(spec));
            let flow = attached.hook.before_tool(&mut shown, &info).await;
            *reason = reason_to_ask(flow, attached)?.or(reason.take());
        }
        let asks = reasons.into_iter().enumerate().filter_map(|(position, reason)| {
            let reason = reason?;
            Some(Ask { asker: format!("{position}:{}", digest(self.chain[position].type_name, 12)), reason })
        });
        Ok(asks.collect())
    }

    /// Runs `innermost` inside the hooks from `position` on.
    pub(crate) fn around<'a>(
        &'a self,
        position: usize,
        call: &'a PendingCall,
        spec: &'a ToolSpec,
        ctx: ToolContext,
        innermost: &'a Innermost<'a>,
    ) -> BoxFuture<'a, Outcome> {
        let Some(attached) = self.chain.get(position) else { return innermost(ctx) };
        if attached.layer != Layer::This {
            return self.around(position + 1, call, spec, ctx, innermost);
        }
        Box::pin(async move {
            let shown = attached.view_call(call);
            let rest =
                |values| self.around(position + 1, call, spec, ctx.clone().with_values(&values), innermost);
            let body = Body::new(&shown, Box::new(|values| rest(values)));
            attached.hook.around_tool(body, &self.info(ctx.scope(), attached.view(spec))).await
        })
    }

    /// The levels go from the inside out, so that an outer hook has the last word on what is read. If a
    /// wrapper has not passed its call on, the hooks of the wrapped tool are asked here.
    pub(crate) async fn after(
        &self,
        call: &PendingCall,
        spec: &ToolSpec,
        scope: &Scope,
        outcome: &mut Outcome,
        was_passed_on: bool,
    ) -> Option<HookStop> {
        let is_due = |attached: &&Attached| match attached.layer {
            Layer::Outer => false,
            Layer::This => true,
            Layer::Inner => !was_passed_on,
        };
        let levels: Vec<&[Attached]> = self.chain.chunk_by(|a, b| a.level == b.level).rev().collect();
        let mut stop = None;
        for attached in levels.into_iter().flatten().filter(is_due) {
            let info = self.info(scope, attached.view(spec));
            let reason = match attached.hook.after_tool(&attached.view_call(call), outcome, &info).await {
                Flow::Continue => continue,
                Flow::Deny(reason) => {
                    *outcome = Err(ToolError::withheld(outcome, &reason));
                    continue;
                }
                Flow::Ask(reason) => {
                    *outcome = Err(ToolError::withheld(outcome, ""));
                    reason
                }
                Flow::Stop(reason) => reason,
            };
            let own = HookStop { reason, level: attached.level };
            stop = stop.filter(|earlier: &HookStop| earlier.level <= own.level).or(Some(own));
        }
        stop
    }

    fn info<'a>(&'a self, scope: &'a Scope, spec: &'a ToolSpec) -> RunInfo<'a> {
        let mut info = RunInfo::new(scope, &self.place);
        info.tool = Some(spec);
        info
    }

    fn recheck_info<'a>(&'a self, scope: &'a Scope, spec: &'a ToolSpec) -> RunInfo<'a> {
        let mut info = self.info(scope, spec);
        info.is_recheck = true;
        info
    }
}

fn reason_to_ask(flow: Flow, attached: &Attached) -> Result<Option<String>, Objection> {
    match flow {
        Flow::Continue => Ok(None),
        Flow::Ask(reason) => Ok(Some(reason)),
        Flow::Deny(reason) => Err(ToolError::denied(&reason).into()),
        Flow::Stop(reason) => Err(Objection::Stopped(HookStop { reason, level: attached.level })),
    }
}
