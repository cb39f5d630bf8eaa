//! The messages of sqllogictest's external protocol.

use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub(crate) struct Request {
    pub sql: String,
}

/// Stock runners read `result` and `err`, and pass over the rest.
#[derive(Serialize, Deserialize)]
#[serde(untagged, expecting = r#"expected {"result": [[…]]} or {"err": "…"}"#)]
pub(crate) enum Reply {
    Failed {
        err: String,
        /// The engine admits to a fault of its own.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        internal: bool,
    },
    Rows {
        /// Strings in the stock protocol. We also read numbers, booleans and `null`.
        result: Vec<Vec<serde_json::Value>>,
        /// The columns' names.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        names: Vec<String>,
    },
}
