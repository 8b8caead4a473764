//! The functions that a tool names to look at a call before its body: `validate` and `preview`.

use crate::BoxFuture;
use crate::tool::{ToolError, ToolOutput};

#[diagnostic::on_unimplemented(
    message = "a `validate` function returns `Result<(), ToolError>`, not `{Self}`",
    label = "it may be sync or async"
)]
pub trait Verdict<Marker> {
    fn settle(self) -> impl Future<Output = Result<(), ToolError>> + Send;
}

#[diagnostic::do_not_recommend]
impl<E: Into<ToolError>> Verdict<()> for Result<(), E> {
    fn settle(self) -> impl Future<Output = Result<(), ToolError>> + Send {
        std::future::ready(self.map_err(Into::into))
    }
}

#[diagnostic::do_not_recommend]
impl<E: Into<ToolError>, F: Future<Output = Result<(), E>> + Send> Verdict<bool> for F {
    async fn settle(self) -> Result<(), ToolError> {
        self.await.map_err(Into::into)
    }
}

#[diagnostic::on_unimplemented(
    message = "a `preview` function returns `String` or `Result<String, ToolError>`, not `{Self}`",
    label = "it may be sync or async"
)]
pub trait Preview<Marker> {
    fn text(self) -> impl Future<Output = Result<String, ToolError>> + Send;
}

#[diagnostic::do_not_recommend]
impl Preview<()> for String {
    async fn text(self) -> Result<String, ToolError> {
        Ok(self)
    }
}

#[diagnostic::do_not_recommend]
impl Preview<()> for &str {
    async fn text(self) -> Result<String, ToolError> {
        Ok(self.to_owned())
    }
}

#[diagnostic::do_not_recommend]
impl<T: Into<String>, E: Into<ToolError>> Preview<()> for Result<T, E> {
    fn text(self) -> impl Future<Output = Result<String, ToolError>> + Send {
        std::future::ready(self.map(Into::into).map_err(Into::into))
    }
}

#[diagnostic::do_not_recommend]
impl<F: Future<Output: Preview<()>> + Send> Preview<bool> for F {
    async fn text(self) -> Result<String, ToolError> {
        let text = self.await.text();
        text.await
    }
}

pub struct Checking<'a, T>(BoxFuture<'a, Result<T, ToolError>>);

pub fn validated<'a, Marker: 'a>(verdict: impl Verdict<Marker> + 'a) -> Checking<'a, ()> {
    Checking(Box::pin(verdict.settle()))
}

pub fn previewed<'a, Marker: 'a>(preview: impl Preview<Marker> + 'a) -> Checking<'a, ToolOutput> {
    let text = preview.text();
    Checking(Box::pin(async move { text.await.map(ToolOutput::text) }))
}

impl<T> Checking<'_, T> {
    pub async fn wait(self) -> Result<T, ToolError> {
        self.0.await
    }

    /// For a check that runs beside a sync body, on the blocking pool.
    pub fn block(self) -> Result<T, ToolError> {
        tokio::runtime::Handle::current().block_on(self.0)
    }
}
