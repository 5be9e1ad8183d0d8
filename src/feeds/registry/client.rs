//! Talks to one registry with the user's Docker credentials. Every function here blocks on the network.

use std::{
    fs::File,
    io::{self, Seek, Write},
    time::Duration,
};

use docker_credential::{CredentialRetrievalError, DockerCredential};
use futures_util::StreamExt;
use indicatif::ProgressBar;
use oci_client::{
    Client, Reference, RegistryOperation,
    client::{Certificate, CertificateEncoding, ClientConfig, ClientProtocol},
    errors::{OciDistributionError, OciErrorCode},
    manifest,
    secrets::RegistryAuth,
};
use reqwest::{
    StatusCode,
    header::{HeaderValue, WWW_AUTHENTICATE},
};
use url::{Host, Url};

use crate::{
    feeds::sync::RuntimeBridge,
    host::{
        config::{BaseUrl, Config, Setting},
        outbound,
    },
    inventory::Descriptor,
    text::words::excerpt,
};

const MANIFEST_TYPES: [&str; 4] = [
    manifest::OCI_IMAGE_INDEX_MEDIA_TYPE,
    manifest::OCI_IMAGE_MEDIA_TYPE,
    manifest::IMAGE_MANIFEST_LIST_MEDIA_TYPE,
    manifest::IMAGE_MANIFEST_MEDIA_TYPE,
];
const DOCKER_HUB: &str = "index.docker.io";
/// `docker login` files Docker Hub's credentials under this address.
const DOCKER_HUB_LOGIN: &str = "https://index.docker.io/v1/";
/// Azure's registry takes an identity token as the password of this user.
const USER_OF_IDENTITY_TOKEN: &str = "00000000-0000-0000-0000-000000000000";
const ATTEMPTS: usize = 3;
const QUOTED_CHARACTERS: usize = 200;

#[derive(Debug, thiserror::Error)]
pub(super) enum RegistryError {
    #[error("its registry cannot be reached ({0}). Check the reference and the network")]
    Unreachable(String),
    #[error("its registry refused access. {0}")]
    Refused(String),
    #[error("its registry does not have it. Check the name and the tag")]
    NotFound,
    #[error("its registry has failed ({0}). Try again")]
    Failed(String),
    #[error("its registry has sent more than the {0} bytes that the manifest states")]
    TooLong(u64),
    #[error("it cannot be written to the cache of images ({0}). Check DATA_DIRECTORY")]
    Write(#[from] io::Error),
    #[error("the scan was stopped")]
    Interrupted,
}

pub(super) struct RegistryClient {
    client: Client,
    bridge: RuntimeBridge,
    login: Login,
    timeout: Duration,
}

/// The credentials that are sent, and what to tell the user if they are not enough.
struct Login {
    auth: RegistryAuth,
    advice: String,
}

impl Login {
    fn anonymous(advice: String) -> Self {
        let auth = RegistryAuth::Anonymous;
        Self { auth, advice }
    }

    /// Reads what Docker's configuration, or a helper that it names, has for exactly this registry.
    fn of_docker(registry: &str) -> Self {
        let server = if registry == DOCKER_HUB {
            DOCKER_HUB_LOGIN
        } else {
            registry
        };
        let advice = format!("Check the name, and run `docker login {registry}`");
        let (user, password) = match docker_credential::get_credential(server) {
            Ok(DockerCredential::UsernamePassword(user, password)) => (user, password),
            Ok(DockerCredential::IdentityToken(token)) => {
                (USER_OF_IDENTITY_TOKEN.to_owned(), token)
            }
            Err(
                CredentialRetrievalError::NoCredentialConfigured
                | CredentialRetrievalError::ConfigNotFound,
            ) => {
                return Self::anonymous(advice);
            }
            // What a helper has printed may be a secret, so it is not passed on.
            Err(_) => {
                return Self::anonymous(format!(
                    "Docker's credentials for it cannot be read. {advice}"
                ));
            }
        };
        Self {
            auth: RegistryAuth::Basic(user, password),
            advice: format!("Docker's credentials for it were not accepted. {advice}"),
        }
    }
}

/// Returns whether a password for the registry at `registry` may go to its token service at `realm`:
/// that must be in its own domain, and be as safe from listeners.
fn is_own_token_service(registry: &Url, realm: &Url) -> bool {
    let domain_of = |name: &str| {
        name.rsplit('.')
            .take(2)
            .map(str::to_owned)
            .collect::<Vec<_>>()
    };
    let is_own_host = match (registry.host(), realm.host()) {
        (Some(Host::Domain(own)), Some(Host::Domain(other))) => domain_of(own) == domain_of(other),
        (own, other) => own == other,
    };
    is_own_host && (realm.scheme() == "https" || realm.scheme() == registry.scheme())
}

/// Returns the address of each token service in a `WWW-Authenticate` header.
fn token_services(challenge: &str) -> Vec<String> {
    let challenge = challenge.to_lowercase();
    if !challenge.contains("bearer") {
        return Vec::new();
    }
    let values = challenge
        .split("realm")
        .skip(1)
        .map(|rest| rest.trim_start_matches([' ', '=', '"']));
    let addresses = values.filter_map(|value| value.split(['"', ',']).next());
    addresses.map(str::to_owned).collect()
}

impl RegistryClient {
    /// Logs in. A registry on this machine may be asked over HTTP, and any other only over HTTPS.
    pub fn connect(
        config: &Config,
        bridge: &RuntimeBridge,
        reference: &Reference,
    ) -> Result<Self, RegistryError> {
        let registry = reference.resolve_registry();
        let timeout = Duration::from_millis(config.number(Setting::NvdRequestTimeoutMs));
        let unreachable = |cause: &dyn ToString| RegistryError::Unreachable(cause.to_string());
        let secure =
            BaseUrl::parse(&format!("https://{registry}")).map_err(|cause| unreachable(&cause))?;
        // This also finds a machine without CA certificates, on which the registry's client would panic.
        let probe = outbound::client(&secure, |builder| builder.timeout(timeout))
            .map_err(|cause| unreachable(&cause))?;
        let greet = |scheme: &str| {
            let sent =
                bridge.wait(async { probe.get(format!("{scheme}://{registry}/v2/")).send().await });
            let reply = sent.map_err(|_| RegistryError::Interrupted)?;
            reply.map_err(|error| RegistryError::Unreachable(outbound::root_cause(error)))
        };
        // A server that wants TLS answers a plain request with 400, or not at all.
        let greeting = match secure.is_loopback.then(|| greet("http")) {
            Some(Ok(reply)) if reply.status() != StatusCode::BAD_REQUEST => reply,
            _ => greet("https")?,
        };

        let challenges = greeting.headers().get_all(WWW_AUTHENTICATE).iter();
        let mut realms =
            challenges.flat_map(|value| token_services(&String::from_utf8_lossy(value.as_bytes())));
        let is_own = |realm: &String| {
            Url::parse(realm).is_ok_and(|realm| is_own_token_service(greeting.url(), &realm))
        };
        let login = match realms.find(|realm| !is_own(realm)) {
            None => Login::of_docker(registry),
            Some(realm) => Login::anonymous(format!(
                "It asks for a login at {}, which is not its own, so no credentials were sent. Scan an \
                 archive of the image",
                excerpt(&realm, QUOTED_CHARACTERS)
            )),
        };
        let settings = client_settings(
            registry,
            greeting.url().scheme() == "https",
            secure.is_loopback,
            timeout,
        );
        let client = Self {
            client: Client::try_from(settings).map_err(|cause| unreachable(&cause))?,
            bridge: bridge.clone(),
            login,
            timeout,
        };
        let auth = &client.login.auth;
        let token = client.retried(|| {
            client.wait(client.client.auth(reference, auth, RegistryOperation::Pull))
        })?;
        if token.is_some_and(|token| HeaderValue::from_str(&token).is_err()) {
            return Err(RegistryError::Failed("its token is not valid".to_owned()));
        }
        Ok(client)
    }

    /// Returns the bytes of the manifest or the index with the reference's tag or digest.
    pub fn manifest(&self, reference: &Reference) -> Result<Vec<u8>, RegistryError> {
        let request = || {
            self.client
                .pull_manifest_raw(reference, &self.login.auth, &MANIFEST_TYPES)
        };
        let (bytes, _digest) = self.retried(|| self.wait(request()))?;
        Ok(bytes.into())
    }

    /// Writes a blob into `file`. Addresses that a manifest gives for it are never asked.
    pub fn download(
        &self,
        reference: &Reference,
        blob: &Descriptor,
        file: &mut File,
        bar: &ProgressBar,
    ) -> Result<(), RegistryError> {
        self.retried(|| {
            file.set_len(0)?;
            file.rewind()?;
            let mut stream = self.wait(
                self.client
                    .pull_blob_stream(reference, blob.digest.as_str()),
            )?;
            let mut received = 0;
            while let Some(chunk) = self.wait(async { Ok(stream.next().await) })? {
                let chunk = chunk.map_err(|error| {
                    RegistryError::Failed(excerpt(&error.to_string(), QUOTED_CHARACTERS))
                })?;
                received += chunk.len() as u64;
                if received > blob.size {
                    return Err(RegistryError::TooLong(blob.size));
                }
                file.write_all(&chunk)?;
                bar.set_position(received);
            }
            Ok(())
        })
    }

    fn retried<T>(
        &self,
        mut attempt: impl FnMut() -> Result<T, RegistryError>,
    ) -> Result<T, RegistryError> {
        for _ in 1..ATTEMPTS {
            match attempt() {
                Err(RegistryError::Failed(_) | RegistryError::Unreachable(_)) => {}
                outcome => return outcome,
            }
        }
        attempt()
    }

    fn wait<T>(
        &self,
        request: impl Future<Output = Result<T, OciDistributionError>>,
    ) -> Result<T, RegistryError> {
        let timed = self
            .bridge
            .wait(async { tokio::time::timeout(self.timeout, request).await });
        match timed.map_err(|_| RegistryError::Interrupted)? {
            Ok(outcome) => outcome.map_err(|error| self.explain(error)),
            Err(_) => Err(RegistryError::Unreachable(
                "it did not answer in time".to_owned(),
            )),
        }
    }

    /// A registry's own words are not passed on where they may repeat the credentials.
    fn explain(&self, error: OciDistributionError) -> RegistryError {
        let refused = || RegistryError::Refused(self.login.advice.clone());
        let by_status = |status: u16| match status {
            401 | 403 => refused(),
            404 => RegistryError::NotFound,
            429 => RegistryError::Refused("Its rate limit is used up. Log in, or wait".to_owned()),
            _ => RegistryError::Failed(format!("HTTP {status}")),
        };
        match error {
            OciDistributionError::AuthenticationFailure(_)
            | OciDistributionError::UnauthorizedError { .. } => refused(),
            OciDistributionError::ImageManifestNotFoundError(_) => RegistryError::NotFound,
            OciDistributionError::ServerError { code, .. } => by_status(code),
            OciDistributionError::RegistryError { envelope, .. } => {
                match envelope.errors.first().map(|error| &error.code) {
                    Some(OciErrorCode::Denied | OciErrorCode::Unauthorized) => refused(),
                    Some(OciErrorCode::Toomanyrequests) => by_status(429),
                    _ => RegistryError::NotFound,
                }
            }
            OciDistributionError::RequestError(error) => match error.status() {
                Some(status) => by_status(status.as_u16()),
                None => RegistryError::Unreachable(outbound::root_cause(error)),
            },
            OciDistributionError::RegistryTokenDecodeError(_) => {
                RegistryError::Failed("its token is not valid".to_owned())
            }
            other => RegistryError::Failed(excerpt(&other.to_string(), QUOTED_CHARACTERS)),
        }
    }
}

fn client_settings(
    registry: &str,
    is_https: bool,
    is_loopback: bool,
    timeout: Duration,
) -> ClientConfig {
    let mut settings = ClientConfig {
        user_agent: outbound::USER_AGENT,
        connect_timeout: Some(outbound::CONNECT_TIMEOUT),
        read_timeout: Some(timeout),
        ..ClientConfig::default()
    };
    if !is_https {
        settings.protocol = ClientProtocol::HttpsExcept(vec![registry.to_owned()]);
    }
    if is_loopback {
        // The client has no switch for the system's proxy, which would see the password. A proxy of
        // its own that no host uses has the same effect.
        settings.http_proxy = Some(format!("http://{registry}"));
        settings.no_proxy = Some("*,127.0.0.0/8,::1".to_owned());
    }
    for bundle in outbound::extra_authority_bundles() {
        let pem = String::from_utf8_lossy(&bundle);
        let blocks = pem
            .split_inclusive("-----END CERTIFICATE-----")
            .filter(|block| block.contains("BEGIN"));
        settings
            .extra_root_certificates
            .extend(blocks.map(|block| Certificate {
                encoding: CertificateEncoding::Pem,
                data: block.into(),
            }));
    }
    settings
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_password_goes_only_to_a_token_service_of_the_registrys_own() {
        for (registry, challenge, expected) in [
            (
                "https://eu.shop.example",
                r#"Bearer realm="https://auth.shop.example/t",service="a""#,
                true,
            ),
            (
                "https://eu.shop.example",
                r#"bearer Realm = "https://other.example/t""#,
                false,
            ),
            (
                "https://eu.shop.example",
                r#"Bearer realm="http://auth.shop.example/t""#,
                false,
            ),
            (
                "http://127.0.0.1:5000",
                r#"Bearer realm="http://127.0.0.1:5001/t""#,
                true,
            ),
            (
                "http://127.0.0.1:5000",
                r#"Bearer realm="http://127.1.0.1:5000/t""#,
                false,
            ),
        ] {
            let realm = token_services(challenge)[0].parse().unwrap();
            assert_eq!(
                is_own_token_service(&registry.parse().unwrap(), &realm),
                expected,
                "{challenge}"
            );
        }
    }
}
