//! The flags that decide which cases are generated.

use crate::generate::Profile;

#[derive(clap::Args)]
pub struct CaseArgs {
    /// The family of cases to generate
    #[arg(long, value_enum, default_value_t)]
    pub profile: Profile,

    /// The seed that decides the cases [default: a random one]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
}

impl CaseArgs {
    pub fn into_seed(self) -> u64 {
        self.seed.unwrap_or_else(random_seed)
    }
}

/// Short enough to type, and for any JSON reader to hold exactly.
pub(super) fn random_seed() -> u64 {
    fastrand::u64(..1_000_000_000)
}
