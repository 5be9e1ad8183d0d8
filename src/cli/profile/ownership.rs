//! The flags that say who a service belongs to.

use clap::Args;

use crate::{cli::error::CommandError, portfolio::inventories::Ownership};

#[derive(Args)]
pub struct OwnershipFlags {
    /// The team or person that it belongs to. Without this flag, that stays as it is
    #[arg(long, value_name = "NAME")]
    owner: Option<String>,

    /// Its tags, in place of those that it has
    #[arg(long = "tag", alias = "tags", value_name = "A,B")]
    tags: Option<Vec<String>>,
}

impl OwnershipFlags {
    pub fn checked(&self) -> Result<Ownership, CommandError> {
        Ownership::new(self.owner.as_deref(), self.tags.as_deref())
            .map_err(|error| CommandError::wrong_usage(error.message))
    }

    /// Returns them as a team server takes them in a query.
    pub fn as_query(&self) -> Vec<(&'static str, String)> {
        let owner = self.owner.iter().map(|owner| ("owner", owner.clone()));
        owner
            .chain(self.tags.iter().map(|tags| ("tags", tags.join(","))))
            .collect()
    }
}
