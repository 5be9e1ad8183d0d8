//! Every tool of the spec, with every kind of key.

use super::*;

#[derive(serde::Deserialize)]
struct Declared {
    name: String,
    scope: String,
    examples: Vec<Value>,
}

/// From the YAML itself, not from what the generator made of it.
fn declared_tools() -> Vec<Declared> {
    #[derive(serde::Deserialize)]
    struct File {
        #[serde(default)]
        tools: Vec<Declared>,
    }
    let files = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/spec"))
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let texts = files
        .filter(|path| path.is_file())
        .map(|path| std::fs::read_to_string(path).unwrap());
    texts
        .flat_map(|yaml| serde_saphyr::from_str::<File>(&yaml).unwrap().tools)
        .collect()
}

#[test]
fn every_tool_takes_only_a_live_key_with_its_scope_over_mcp_and_rest() {
    let (setup, tools) = (Setup::new("http://127.0.0.1:1"), declared_tools());
    let [revoked, expired, all] = [("revoked", "never"), ("expired", "1s"), ("all", "never")]
        .map(|(name, expires)| setup.key(name, &["--scopes", "all", "--expires", expires]));
    setup.run_to(0, &["keys", "revoke", "revoked"]);
    setup.write(
        "gradle.lockfile",
        "org.apache.logging.log4j:log4j-core:2.14.1=\norg.springframework:spring-beans:4.3.0=",
    );
    setup.run_to(
        0,
        &[
            "--demo",
            "profile",
            "add",
            "shop",
            "checkout=gradle.lockfile",
        ],
    );
    setup.run_to(0, &["--demo", "profile", "run"]);
    let team = setup.serve(&["--demo"]);
    let listed = |key: &str| {
        column(
            list(&team.mcp(key, "tools/list", json!({})).json(200)["result"]["tools"]),
            "name",
        )
    };
    assert_eq!(listed(&all).len(), tools.len());
    wait_until("the expiry", || {
        team.mcp(&expired, "ping", json!({})).status == 401
    });

    for Declared {
        name,
        scope,
        examples,
    } in &tools
    {
        let arguments = &examples[0];
        for (key, why) in [
            ("", "needs a key"),
            ("nvdmcp_made-up", "no such key"),
            (&revoked, "revoked"),
            (&expired, "expired"),
        ] {
            for answer in [
                team.call(key, name, arguments),
                team.rest(key, name, arguments),
            ] {
                assert_mentions(&answer.error(401, "UNAUTHORIZED")["message"], why);
                assert!(answer.headers["www-authenticate"].starts_with("Bearer"));
            }
        }

        let others = tools
            .iter()
            .map(|tool| &*tool.scope)
            .filter(|other| other != scope)
            .chain(["metrics:read"]);
        let wrong = setup.key(
            &format!("not-{name}"),
            &["--scopes", &others.collect::<Vec<_>>().join(",")],
        );
        let refusal = format!("this key cannot use {name}: missing scope {scope}");
        assert_eq!(
            team.call(&wrong, name, arguments).json(200)["error"],
            json!({"code": -32602, "message": refusal})
        );
        assert_eq!(
            team.rest(&wrong, name, arguments)
                .error(403, "MISSING_SCOPE")["message"],
            refusal
        );
        assert!(!listed(&wrong).contains(name));

        let right = setup.key(name, &["--scopes", scope]);
        assert_eq!(
            listed(&right).len(),
            tools.iter().filter(|tool| tool.scope == *scope).count()
        );
        let over_mcp = team.call(&right, name, arguments).payload();
        wait_until("any run's end", || {
            team.rest(&all, "get_latest_run", &json!({})).json(200)["running_run_id"].is_null()
        });
        let over_rest = team.rest(&right, name, arguments);
        let timeless = |mut payload: Value| {
            ["meta", "served_at", "cached", "changed", "started_at"]
                .iter()
                .for_each(|key| _ = payload[key].take());
            if name == "start_run" {
                payload["run_id"].take();
            }
            payload["pagination"]["nextCursor"].take();
            payload["data"]["sources"].take();
            payload
        };
        // The sample lacks some of what the examples ask for.
        let status = if over_mcp["code"] == "NOT_AVAILABLE_OFFLINE" {
            409
        } else {
            200
        };
        assert_eq!(
            timeless(over_rest.json(status)),
            timeless(over_mcp),
            "{name}"
        );
    }
}
