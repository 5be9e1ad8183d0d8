//! Reads another edition of the NVD's schemas, from a folder or a web site.

use std::{error::Error, path::PathBuf, time::Duration};

use nvd_mcp_codegen::{
    Mistake,
    schema::{Folder, SchemaFile, Schemas, file_name},
};

use crate::say;

const DOWNLOAD_TIMEOUT: Duration = Duration::from_secs(60);

#[derive(Debug, thiserror::Error)]
pub enum EditionError {
    #[error("{0} is not a folder or a URL")]
    NotFound(String),
    #[error("{location} has none of NIST's schema files; expected {}", expected.join(", "))]
    Empty {
        location: String,
        expected: Vec<String>,
    },
}

/// Another edition, which remembers the files that were read from it.
pub struct Edition {
    /// The folder or the URL, as the user gave it.
    location: String,
    is_site: bool,
    /// The project's own schemas, which stand in for the files that a folder lacks.
    project: Folder,
    files: Vec<(String, SchemaFile)>,
    missing_names: Vec<String>,
}

impl Edition {
    pub fn new(location: &str, project_schemas: PathBuf) -> Result<Self, EditionError> {
        let is_site = location.starts_with("https://") || location.starts_with("http://");
        if !is_site && !PathBuf::from(location).is_dir() {
            return Err(EditionError::NotFound(location.to_owned()));
        }
        Ok(Self {
            location: location.to_owned(),
            is_site,
            project: Folder(project_schemas),
            files: Vec::new(),
            missing_names: Vec::new(),
        })
    }

    /// Returns the files that were read from the edition itself, each with its address.
    pub fn files(&self) -> &[(String, SchemaFile)] {
        &self.files
    }

    /// Prints the names of the files that the edition lacked, and fails if it lacked them all.
    pub fn report_missing_files(&self) -> Result<(), EditionError> {
        let location = self.location.clone();
        if self.files.is_empty() {
            return Err(EditionError::Empty {
                location,
                expected: self.missing_names.clone(),
            });
        }
        if !self.missing_names.is_empty() {
            let names = self.missing_names.join(", ");
            say(format!(
                "Not in {location}, so left as the project has them: {names}"
            ));
        }
        Ok(())
    }

    fn download_file(&self, address: &str) -> Result<SchemaFile, Mistake> {
        let url = format!("{}/{address}", self.location.trim_end_matches('/'));
        let remedy = "save the files in a folder and name that instead";
        let bytes =
            download(&url).map_err(|error| Mistake::in_file(&url, format!("{error}; {remedy}")))?;
        SchemaFile::parse(url.into(), bytes)
    }
}

impl Schemas for Edition {
    fn load(&mut self, address: &str) -> Result<SchemaFile, Mistake> {
        let mut folder = Folder(PathBuf::from(&self.location));
        let file = if self.is_site {
            self.download_file(address)?
        } else if folder.find(address).is_some() {
            folder.load(address)?
        } else {
            self.missing_names.push(file_name(address).to_owned());
            return self.project.load(address);
        };
        self.files.push((address.to_owned(), file.clone()));
        Ok(file)
    }
}

fn download(url: &str) -> Result<Vec<u8>, Box<dyn Error>> {
    let mut client = reqwest::Client::builder()
        .timeout(DOWNLOAD_TIMEOUT)
        .user_agent("nvd-mcp-spec");
    if url.starts_with("http://") {
        client = client.no_proxy().tls_certs_only([]);
    }
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?;
    runtime.block_on(async {
        let response = client.build()?.get(url).send().await?.error_for_status()?;
        Ok(response.bytes().await?.to_vec())
    })
}
