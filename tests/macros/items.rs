//! The items that can be tools, and the places where they can stand.

use std::sync::Arc;

use agent_core::{BoxFuture, Catalog, Shared, tool, tools};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::json;

use crate::support::{description, names, schema, shown};

trait Store {
    fn count(&self) -> u32;
}

impl Store for u32 {
    fn count(&self) -> u32 {
        *self
    }
}

impl Store for Vec<u8> {
    fn count(&self) -> u32 {
        self.len() as u32
    }
}

struct Depot<S>(S);

#[tool]
impl<S: Store> Depot<S>
where
    S: Send + Sync + 'static,
{
    /// Count the stock.
    #[tool(read_only)]
    fn count(&self) -> u32 {
        self.0.count()
    }

    fn into_catalog(self) -> Catalog {
        tools![Self = self]
    }
}

#[tool(group = debugging)]
impl<S> Depot<S> {
    /// Show the store.
    #[tool]
    fn dump(&self) -> String
    where
        S: std::fmt::Debug,
    {
        format!("{:?}", self.0)
    }
}

#[tokio::test]
async fn each_instance_of_a_generic_impl_has_its_own_state() {
    fn generic<S: Store + Send + Sync + 'static>(depot: Depot<S>) -> Catalog {
        tools![Depot<_> = depot]
    }

    let both = tools![Depot<u32> as a = Depot(7), Depot<Vec<u8>> as b = Depot(vec![0; 2])];
    assert_eq!(shown(&both, "a_count", json!({})).await, "7");
    assert_eq!(shown(&both, "b_count", json!({})).await, "2");
    assert_eq!(shown(&tools![Depot<u32>::{debugging} = Depot(5)], "dump", json!({})).await, "5");
    assert_eq!(shown(&generic(Depot(3)), "count", json!({})).await, "3");
    assert_eq!(shown(&Depot(4).into_catalog(), "count", json!({})).await, "4");
}

#[tokio::test]
async fn a_parameter_of_the_impl_can_be_a_tools_type() {
    struct Stack<T, const N: usize>(Vec<T>);

    #[tool]
    impl<T: DeserializeOwned + JsonSchema + serde::Serialize + Send + Sync + 'static, const N: usize>
        Stack<T, N>
    {
        /// Push an item.
        #[tool]
        async fn push(&mut self, item: T, #[arg(default = N)] keep: usize) -> &[T] {
            self.0.push(item);
            self.0.truncate(keep);
            &self.0
        }
    }

    let catalog = tools![Stack<bool, 2> = Stack(vec![false])];
    assert_eq!(schema(&catalog)["properties"]["item"], json!({"type": "boolean"}));
    assert_eq!(shown(&catalog, "push", json!({"item": true})).await, "[false,true]");
}

#[tokio::test]
async fn cfg_removes_methods_parameters_and_entries() {
    struct Yard;

    #[tool]
    impl Yard {
        /// Always there.
        #[tool]
        fn stack(&self, #[cfg(false)] crane: Crane, #[cfg(test)] rows: u8, #[cfg(false)] rows: String) -> u8 {
            rows
        }

        /// There in a test.
        #[cfg(test)]
        #[tool]
        fn sweep(&self) {}

        /// Never there, so an `Arc` will do for the state.
        #[tool]
        #[cfg(false)]
        fn lift(&mut self, crane: Crane) {}

        /// Only a method.
        #[cfg_attr(false, tool)]
        fn paint(&self) {}
    }

    /// Never there.
    #[tool]
    #[cfg(false)]
    fn hoist(crane: Crane) {}

    let catalog = tools![
        #[cfg(false)]
        hoist,
        Yard = Arc::new(Yard),
        #[cfg(false)]
        Crane = crane
    ];
    assert_eq!(names(&catalog), ["stack", "sweep"]);
    assert_eq!(shown(&catalog, "stack", json!({"rows": 2})).await, "2");
    Yard.paint();
}

#[tokio::test]
async fn trait_impls_with_associated_types_and_futures() {
    trait Radio {
        type Channel;
        fn tune(&mut self, channel: Self::Channel) -> u8;
        fn listen(&self) -> impl Future<Output = u8> + Send;
        fn hail<'a>(&'a self, ship: &'a str) -> BoxFuture<'a, String>;
    }

    struct Vhf(u8);

    #[tool]
    impl Radio for Vhf {
        type Channel = u8;

        /// Change the channel.
        #[tool]
        fn tune(&mut self, channel: Self::Channel) -> u8 {
            std::mem::replace(&mut self.0, channel)
        }

        /// Give the channel.
        #[tool(after = Self::tune)]
        async fn listen(&self) -> u8 {
            self.0
        }

        /// Call a ship.
        #[tool]
        fn hail<'a>(&'a self, ship: &'a str) -> BoxFuture<'a, String> {
            Box::pin(async move { format!("{ship} on {}", self.0) })
        }
    }

    let catalog = tools![Vhf = Vhf(16)];
    assert_eq!(shown(&catalog, "tune", json!({"channel": 12})).await, "16");
    assert_eq!(shown(&catalog, "listen", json!({})).await, "12");
    assert_eq!(shown(&catalog, "hail", json!({"ship": "Vega"})).await, "Vega on 12");
}

#[tokio::test]
async fn associated_functions_need_no_state_and_arc_self_gets_the_hosts_arc() {
    struct Pilot;

    #[tool]
    impl Pilot {
        const FEE: u32 = 90;

        /// Give the fee.
        #[tool]
        fn fee(#[arg(default = Self::FEE)] base: u32) -> u32 {
            base + 10
        }

        /// Say where the state lives.
        #[tool]
        async fn address(self: Arc<Self>) -> usize {
            Arc::as_ptr(&self).addr()
        }
    }

    assert_eq!(shown(&tools![Pilot::fee], "fee", json!({})).await, "100");
    let pilot = Arc::new(Pilot);
    let address = shown(&tools![Pilot = pilot.clone()], "address", json!({})).await;
    assert_eq!(address, pilot.address().await.to_string());
}

#[tokio::test]
async fn tools_can_be_written_by_macro_rules() {
    macro_rules! scale {
        ($(#[$doc:meta])* $visibility:vis $name:ident($parameter:ident: $ty:ty = $default:expr), $timeout:literal) => {
            $(#[$doc])*
            #[tool(timeout = $timeout)]
            $visibility fn $name(#[arg(default = $default)] $parameter: $ty, own: Option<u8>) -> String {
                format!("{} {own:?}", $parameter)
            }
        };
    }
    macro_rules! counter {
        ($state:ty, $method:ident) => {{
            #[tool]
            impl $state {
                #[doc = concat!("Runs ", stringify!($method), ".")]
                #[tool]
                fn $method(&mut self) {
                    self.0 += 1;
                }
            }
            let state = Shared::new(<$state>::default());
            (tools![$state = state.clone()], state)
        }};
    }
    #[derive(Default)]
    struct Counter(u8);

    scale!(
        /// Name a port.
        pub(crate) port(name: &str = "Oslo"), "2s"
    );
    assert_eq!(description(&tools![port]), "Name a port.");
    assert_eq!(shown(&tools![port], "port", json!({"own": 1})).await, "Oslo Some(1)");
    let (catalog, state) = counter!(Counter, bump);
    shown(&catalog, "bump", json!({})).await;
    assert_eq!((description(&catalog), state.read().await.0), ("Runs bump.", 1));
}

#[tokio::test]
async fn one_use_brings_in_the_function_and_the_tool() {
    mod sums {
        /// Double a number.
        #[agent_core::tool]
        #[inline]
        #[must_use]
        pub const fn double(n: u8) -> u8 {
            2 * n
        }
    }
    use sums::double as twice;

    const FOUR: u8 = twice(2);
    assert_eq!(shown(&tools![twice], "double", json!({"n": FOUR})).await, "8");
}
