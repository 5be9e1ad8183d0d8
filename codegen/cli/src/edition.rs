//! Another edition of the NVD's schemas, from a folder or a web site.

use std::{error::Error, path::PathBuf, time::Duration};

use nvd_mcp_codegen::{
    Mistake,
    schema::{Folder, SchemaFile, Schemas, file_name},
};

const DOWNLOAD_TIMEOUT: Duration = Duration::from_secs(60);

pub struct Edition {
    place: String,
    is_site: bool,
    /// Stands in for the files that a folder lacks.
    project: Folder,
    files: Vec<(String, SchemaFile)>,
    lacking: Vec<String>,
}

impl Edition {
    pub fn new(place: &str, project: PathBuf) -> Result<Self, String> {
        let is_site = place.starts_with("https://") || place.starts_with("http://");
        if !is_site && !PathBuf::from(place).is_dir() {
            return Err(format!("{place} is not a folder or a URL"));
        }
        Ok(Self {
            place: place.to_owned(),
            is_site,
            project: Folder(project),
            files: Vec::new(),
            lacking: Vec::new(),
        })
    }

    /// The files that were read from the edition itself, by address.
    pub fn files(&self) -> &[(String, SchemaFile)] {
        &self.files
    }

    pub fn report_gaps(&self) -> Result<(), String> {
        if self.files.is_empty() {
            return Err(format!(
                "{} has none of NIST's schema files; expected {}",
                self.place,
                self.lacking.join(", ")
            ));
        }
        if !self.lacking.is_empty() {
            say!(
                "Not in {}, so left as the project has them: {}",
                self.place,
                self.lacking.join(", ")
            );
        }
        Ok(())
    }
}

impl Schemas for Edition {
    fn load(&mut self, address: &str) -> Result<SchemaFile, Mistake> {
        let mut folder = Folder(PathBuf::from(&self.place));
        let file = if self.is_site {
            let url = format!("{}/{address}", self.place.trim_end_matches('/'));
            let bytes = download(&url).map_err(|error| {
                Mistake::in_file(
                    &url,
                    format!("{error}; save the files in a folder and name that instead"),
                )
            })?;
            SchemaFile::parse(url.into(), bytes)?
        } else if folder.find(address).is_some() {
            folder.load(address)?
        } else {
            self.lacking.push(file_name(address).to_owned());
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
        Ok(client
            .build()?
            .get(url)
            .send()
            .await?
            .error_for_status()?
            .bytes()
            .await?
            .to_vec())
    })
}
