//! The flags by which a scan's gate learns of the risks that a portfolio has accepted.

use clap::Args;
use reqwest::Method;
use serde::Deserialize;

use crate::{
    cli::{error::CommandError, team_client::TeamClient},
    host::config::BaseUrl,
    model::generated::records::AcceptedRisk,
    portfolio::StateAccess,
    report::review::PolicyFile,
    text::names::{label, plain_name},
    tools::Service,
};

/// No real profile has the 100,000 risks that these would hold, but a faulty server might never stop.
const MAX_PAGES: usize = 1000;

#[derive(Args)]
pub struct AcceptedFlags {
    /// Let the findings pass whose risk is accepted in this profile
    #[arg(long, value_name = "NAME", value_parser = plain_name)]
    profile: Option<String>,

    /// The service of that profile that is being scanned. Without it, a risk must be accepted in every service that has it
    #[arg(long, value_name = "NAME", requires = "profile", value_parser = label)]
    service: Option<String>,

    /// The team server that has the profile, whose key is in NVD_MCP_KEY. Without it, this machine
    #[arg(long, requires = "profile", value_parser = BaseUrl::parse)]
    url: Option<BaseUrl>,
}

/// A page of the answer of `list_accepted_risks`.
#[derive(Deserialize)]
struct Page {
    risks: Vec<AcceptedRisk>,
    next_cursor: Option<String>,
}

impl AcceptedFlags {
    /// Returns the profile's accepted risks as exceptions, or `None` if no profile was named.
    pub async fn exceptions(&self, service: &Service) -> Result<Option<PolicyFile>, CommandError> {
        let Some(profile) = &self.profile else {
            return Ok(None);
        };
        let risks = match &self.url {
            Some(url) => self.ask_server(url, profile, service).await,
            None => {
                let stored = service
                    .portfolio
                    .with_store_blocking(StateAccess::Read, |store| {
                        store.accepted_risks(Some(profile), self.service.as_deref())
                    });
                stored
                    .map(|stored| stored.risks)
                    .map_err(CommandError::of_tool)
            }
        };
        let risks = risks.map_err(|error| {
            format!(
                "Nothing was checked, as the accepted risks of {profile} cannot be had. {error}"
            )
        })?;
        Ok(Some(PolicyFile::of_accepted_risks(profile, risks)))
    }

    async fn ask_server(
        &self,
        url: &BaseUrl,
        profile: &str,
        service: &Service,
    ) -> Result<Vec<AcceptedRisk>, CommandError> {
        let server = TeamClient::new(url, &service.config)?;
        let mut risks = Vec::new();
        let mut cursor = None;
        for _ in 0..MAX_PAGES {
            let arguments = [("service", self.service.clone()), ("cursor", cursor)];
            let query = Vec::from_iter(
                arguments
                    .into_iter()
                    .filter_map(|(name, value)| Some((name, value?))),
            );
            let page: Page = server
                .send(server.request(
                    Method::GET,
                    &["profiles", profile, "accepted-risks"],
                    &query,
                ))
                .await?;
            risks.extend(page.risks);
            cursor = page.next_cursor;
            if cursor.is_none() {
                return Ok(risks);
            }
        }
        Err(format!("The server has sent over {MAX_PAGES} pages. Check --url.").into())
    }
}
