//! Images that are pulled from a mock registry.

use std::fs;

use base64::{Engine, engine::general_purpose::STANDARD};

use super::*;

/// A registry with [`image_with_findings`], and a machine that has Docker's credentials for it.
struct World {
    registry: Mock,
    reference: String,
    layout: ImageFiles,
    setup: Setup,
}

fn credentials() -> String {
    STANDARD.encode("robot:hunter2")
}

impl World {
    fn new() -> Self {
        let registry = Mock::start(Vec::new());
        let layout = image_with_findings().layout(gzip);
        let reference = registry.serve_image(&layout);
        let setup = Setup::new("http://127.0.0.1:1");
        load_debian_and_npm(&setup);
        let host = registry.url.trim_start_matches("http://");
        let auths = json!({host: {"auth": credentials()}, "other.example": {"auth": STANDARD.encode("a:b")}});
        setup.write(".docker/config.json", json!({"auths": auths}).to_string());
        Self {
            registry,
            reference,
            layout,
            setup,
        }
    }

    fn challenge(&self, challenge: &str) {
        let fault = Fault::header(401, "WWW-Authenticate", challenge);
        // The first request is the program's own look at the registry, and the second its client's.
        self.registry.fail_next([fault.clone(), fault]);
    }

    fn findings(&self, flags: &[&str]) -> Vec<String> {
        findings_by_layer(
            &self
                .setup
                .scan(&[&["--image", &self.reference], flags].concat()),
        )
    }

    fn failure(&self) -> String {
        let log = self.setup.run_to(1, &["scan", "--image", &self.reference]);
        assert_mentions(&log, &format!("{} cannot be read", self.reference));
        assert!(
            !log.contains("hunter2") && !log.contains(&credentials()),
            "{log}"
        );
        log
    }
}

fn authorizations(mock: &Mock) -> Vec<String> {
    let mut sent = Vec::from_iter(
        mock.take_seen()
            .into_iter()
            .filter_map(|mut seen| seen.headers.remove("authorization")),
    );
    sent.dedup();
    sent
}

#[test]
fn blobs_are_pulled_once_and_a_tag_is_looked_up_each_time() {
    let world = World::new();
    assert_eq!(world.findings(&[]), FINDINGS_OF_IMAGE);
    world.registry.take_seen();
    assert_eq!(world.findings(&[]), FINDINGS_OF_IMAGE);
    assert!(
        world
            .registry
            .take_seen()
            .iter()
            .all(|seen| !seen.target.contains("sha256"))
    );

    let report = world
        .setup
        .scan(&["--offline", "--image", &world.reference]);
    assert_eq!(findings_by_layer(&report), FINDINGS_OF_IMAGE);
    assert_mentions(&report["warnings"], "the tag may have moved");
    assert_eq!(world.registry.count(), 0);

    let mut moved = image_with_findings();
    moved.layers.truncate(1);
    world.registry.serve_image(&moved.layout(gzip));
    assert_eq!(world.findings(&[]), ["anvil 1"; 2]);
}

#[test]
fn a_blob_that_is_damaged_in_the_cache_is_pulled_again() {
    let world = World::new();
    world.findings(&[]);
    fs::write(
        world
            .setup
            .path(&format!("data/images/{}", world.layout[1].0)),
        gzip(&tar_of(&[LEAF])),
    )
    .unwrap();
    assert_mentions(world.failure(), "does not have the digest");
    assert_eq!(world.findings(&[]), FINDINGS_OF_IMAGE);
}

#[test]
fn a_wrong_long_or_missing_blob_fails_the_image_and_a_cut_one_is_asked_for_again() {
    let world = World::new();
    let layer = &world.layout[1].1;
    let mut changed = layer.clone();
    changed[4] ^= 1;
    for fault in [
        Fault::Reply(200, Vec::new(), changed),
        Fault::Reply(200, Vec::new(), layer.repeat(2)),
        Fault::status(404, ""),
        Fault::Endless,
    ] {
        world.registry.fail_always_for(digest(layer).leak(), fault);
        assert_mentions(world.failure(), "its layer 2");
        world.registry.recover();
    }
    world
        .registry
        .fail_next_for(digest(layer).leak(), [Fault::Cut]);
    assert_eq!(world.findings(&[]), FINDINGS_OF_IMAGE);
}

#[test]
fn credentials_go_to_their_registry_and_not_along_a_redirect_or_through_a_proxy() {
    let mut world = World::new();
    let storage = Mock::start(Vec::new());
    let proxy = Mock::start(Vec::new());
    world.setup = world.setup.set("HTTP_PROXY", &proxy.url);
    storage.serve("/blob", world.layout[1].1.clone());
    let redirect = Fault::header(307, "Location", &format!("{}/blob", storage.url));
    world
        .registry
        .fail_always_for(digest(&world.layout[1].1).leak(), redirect);
    world.challenge("Basic realm=\"registry\"");

    assert_eq!(world.findings(&[]), FINDINGS_OF_IMAGE);
    assert_eq!(
        authorizations(&world.registry),
        [format!("Basic {}", credentials())]
    );
    assert_eq!((storage.count(), proxy.count()), (1, 0));
    assert_eq!(authorizations(&storage), [""; 0]);
}

#[test]
fn a_token_is_fetched_with_the_password_only_from_the_registrys_own_host() {
    let world = World::new();
    let tokens = Mock::start(Vec::new());
    tokens.fail_always(Fault::status(200, r#"{"token": "pass"}"#));
    world.challenge(&format!(
        "Bearer realm=\"{}/token\",service=\"shop\"",
        tokens.url
    ));
    assert_eq!(world.findings(&[]), FINDINGS_OF_IMAGE);
    assert_eq!(
        authorizations(&tokens),
        [format!("Basic {}", credentials())]
    );
    assert_eq!(authorizations(&world.registry), ["Bearer pass"]);

    let elsewhere = tokens.url.replace("127.0.0.1", "localhost");
    tokens.recover();
    tokens.fail_always(Fault::status(401, ""));
    world.challenge(&format!("Bearer realm=\"{elsewhere}/token\""));
    assert_mentions(world.failure(), "no credentials were sent");
    assert_eq!(tokens.count(), 1);
    assert_eq!(authorizations(&tokens), [""; 0]);
}

#[test]
fn a_refusal_an_unknown_tag_and_offline_each_say_what_to_do() {
    let world = World::new();
    let offline = world
        .setup
        .run_to(1, &["scan", "--offline", "--image", &world.reference]);
    assert_mentions(offline, "no registry is asked offline");
    assert_eq!(world.registry.count(), 0);
    for (status, remedy) in [
        (401, "docker login"),
        (404, "Check the name and the tag"),
        (503, "Try again"),
    ] {
        world
            .registry
            .fail_always_for("/manifests/", Fault::status(status, &credentials()));
        assert_mentions(world.failure(), remedy);
        world.registry.recover();
    }
    assert_mentions(
        world.setup.run_to(2, &["scan", "--image", "Not an image"]),
        "no image reference",
    );
}

#[test]
fn a_profile_pulls_its_images_on_each_run() {
    let world = World::new();
    world
        .setup
        .run_to(0, &["profile", "add", "shop", "--image", &world.reference]);
    assert_eq!(world.registry.count(), 0);
    world.setup.run_to(0, &["profile", "run"]);
    let report = world.setup.json(&["profile", "artifact", "findings.json"]);
    assert_eq!(findings_by_layer(&report), FINDINGS_OF_IMAGE);
    assert_eq!(report["findings"][0]["services"], json!(["api"]));
}
