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
        self.seed.unwrap_or_else(super::fuzz::random_seed)
    }
}
