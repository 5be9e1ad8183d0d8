//! Takes the risks that a portfolio has accepted as the exceptions of a scan.

use nvd_mcp_arguments::Moment;

use super::{PolicyFile, exceptions::Exception};
use crate::model::{Ecosystem, generated::records::AcceptedRisk};

impl PolicyFile {
    pub fn of_accepted_risks(profile: &str, risks: Vec<AcceptedRisk>) -> Self {
        let exception = |risk: AcceptedRisk| {
            // Either machine's clock can end an acceptance, and an end that cannot be read has passed.
            let until = Moment::parse(&risk.accepted.until)
                .unwrap_or_default()
                .plus(1);
            Exception {
                id: Some(risk.id),
                package: Some(risk.package),
                ecosystem: Ecosystem::from_osv(&risk.ecosystem),
                accepts_kev: risk.kev,
                reason: risk.accepted.as_exception().reason,
                expires: Some(if risk.expired {
                    until.min(Moment::now())
                } else {
                    until
                }),
                ..Exception::default()
            }
        };
        Self {
            path: format!("the profile {profile}"),
            exceptions: risks.into_iter().map(exception).collect(),
            is_profile: true,
            ..Self::default()
        }
    }
}
