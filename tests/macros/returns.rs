//! What a tool can return, and fail with.

use std::error::Error;

use agent_core::tool::ToolErrorKind;
use agent_core::{ToolError, tool, tools};
use serde::Serialize;
use serde_json::json;

use crate::support::{refusal, shown};

#[tokio::test]
async fn a_result_is_known_under_any_alias_and_has_a_schema_if_it_can() {
    type Fallible<T> = Result<T, ToolError>;

    #[derive(Serialize)]
    struct Receipt {
        id: u8,
    }

    /// Has a schema.
    #[tool]
    async fn described() -> Fallible<bool> {
        Ok(true)
    }

    /// Has none.
    #[tool]
    fn plain() -> std::io::Result<Receipt> {
        Ok(Receipt { id: 1 })
    }

    /// Hides its type.
    #[tool]
    fn opaque() -> impl Serialize {
        [1, 2]
    }

    let catalog = tools![described, plain, opaque];
    let schemas: Vec<_> = catalog.specs().map(|spec| spec.output_schema()).collect();
    assert_eq!(schemas, [Some(&json!({"type": "boolean"})), None, None]);
    for (name, expected) in [("described", "true"), ("plain", r#"{"id":1}"#), ("opaque", "[1,2]")] {
        assert_eq!(shown(&catalog, name, json!({})).await, expected);
    }
}

#[tokio::test]
async fn only_errors_meant_for_the_model_reach_it() {
    macro_rules! failing {
        ($ty:ty, $error:expr $(, $option:ident)?) => {{
            /// Fail.
            #[tool($($option)?)]
            fn fail() -> Result<(), $ty> {
                Err($error)
            }
            let error = refusal(&tools![fail], "fail", json!({})).await;
            (error.kind(), error.message().contains("closed"))
        }};
    }
    struct Closed;

    impl From<Closed> for ToolError {
        fn from(_: Closed) -> Self {
            Self::conflict("closed")
        }
    }

    assert_eq!(failing!(Closed, Closed), (ToolErrorKind::Conflict, true));
    assert_eq!(failing!(String, "closed".into()), (ToolErrorKind::Failed, true));
    assert_eq!(failing!(anyhow::Error, anyhow::anyhow!("closed")), (ToolErrorKind::Internal, false));
    let wrapped =
        failing!(anyhow::Error, anyhow::Error::new(ToolError::from(Closed)).context("while docking"));
    assert_eq!(wrapped, (ToolErrorKind::Conflict, true));
    assert_eq!(failing!(Box<dyn Error + Send + Sync>, "closed".into()), (ToolErrorKind::Internal, false));
    assert_eq!(failing!(Box<dyn Error>, ToolError::from(Closed).into()), (ToolErrorKind::Conflict, true));
    assert_eq!(failing!(std::io::Error, std::io::Error::other("closed")), (ToolErrorKind::Internal, false));
    assert_eq!(
        failing!(std::io::Error, std::io::Error::other("closed"), show_errors),
        (ToolErrorKind::Failed, true)
    );
    assert_eq!(failing!((), ()), (ToolErrorKind::Internal, false));
}
