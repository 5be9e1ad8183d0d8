//! Named sets of services.

use rusqlite::params;

use super::{Desk, damaged, not_found};
use crate::{
    model::error::{Code, ToolError},
    report::Targets,
};

const NO_PROFILE: &str = "There is no profile yet, so nothing is known. Register one at a terminal: nvd-mcp profile add NAME SERVICE=PATH";
const NAMES_SHOWN: usize = 20;

#[derive(Clone)]
pub struct Profile {
    pub id: i64,
    pub name: String,
}

impl Desk<'_> {
    /// By name, without the removed ones.
    pub fn profiles(&self) -> Result<Vec<Profile>, ToolError> {
        let mut rows = self.state.prepare_cached(
            "SELECT id, name FROM profiles WHERE definition IS NOT NULL ORDER BY name",
        )?;
        Ok(rows
            .query_map([], |row| {
                Ok(Profile {
                    id: row.get(0)?,
                    name: row.get(1)?,
                })
            })?
            .collect::<Result<_, _>>()?)
    }

    /// Without a name, the only one.
    pub fn profile(&self, name: Option<&str>) -> Result<Profile, ToolError> {
        let all = self.profiles()?;
        let names = || all.iter().map(|profile| profile.name.as_str());
        match (name, &all[..]) {
            (_, []) => Err(ToolError::new(Code::Conflict, NO_PROFILE)),
            (None, [only]) => Ok(only.clone()),
            (None, _) => {
                let message = format!(
                    "There are several profiles, so send one as profile: {}.",
                    Vec::from_iter(names().take(NAMES_SHOWN)).join(", ")
                );
                Err(ToolError::new(Code::InvalidInput, message).with("field", "profile"))
            }
            (Some(name), _) => all
                .iter()
                .find(|profile| profile.name.eq_ignore_ascii_case(name))
                .cloned()
                .ok_or_else(|| not_found("profile", name, names())),
        }
    }

    pub fn targets(&self, profile: &Profile) -> Result<Targets, ToolError> {
        let json: String = self.state.query_row(
            "SELECT definition FROM profiles WHERE id = ?",
            [profile.id],
            |row| row.get(0),
        )?;
        serde_json::from_str(&json).map_err(damaged)
    }

    /// Makes the profile if there is none. A removed one gets its history back.
    pub fn change_profile(
        &self,
        name: &str,
        change: impl FnOnce(&mut Targets) -> Result<(), ToolError>,
    ) -> Result<Targets, ToolError> {
        self.atomically(|| {
            let held = self.profiles()?.into_iter().find(|profile| profile.name.eq_ignore_ascii_case(name));
            let mut targets = held.map(|profile| self.targets(&profile)).transpose()?.unwrap_or_default();
            change(&mut targets)?;
            let sql = "INSERT INTO profiles VALUES (NULL, ?1, ?2) ON CONFLICT DO UPDATE SET definition = ?2";
            self.state.execute(sql, params![name, serde_json::to_string(&targets).map_err(damaged)?])?;
            Ok(targets)
        })
    }

    pub fn remove_profile(&self, name: &str, with_history: bool) -> Result<(), ToolError> {
        let sql = match with_history {
            true => "DELETE FROM profiles WHERE name = ?",
            false => {
                "UPDATE profiles SET definition = NULL WHERE name = ? AND definition IS NOT NULL"
            }
        };
        match self.state.execute(sql, [name])? {
            0 => Err(not_found(
                "profile",
                name,
                self.profiles()?.iter().map(|profile| profile.name.as_str()),
            )),
            _ => Ok(()),
        }
    }
}
