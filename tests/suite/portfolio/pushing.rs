//! Inventories that are pushed, by HTTP, by `push` and by Dependency-Track's clients, and the keys for that.

use base64::{Engine, engine::general_purpose::STANDARD as BASE64};

use super::*;

/// A server that runs a profile only when it is asked to, and a key that may push.
fn server() -> (Setup, Team, String) {
    let setup = shop().set("HTTP_MAX_INVENTORY_BYTES", "20000");
    let key = setup.key("pipeline", &["--scopes=inventories:write"]);
    let team = setup.serve(&[]);
    (setup.set("NVD_MCP_KEY", &key), team, key)
}

#[test]
fn a_pushed_file_is_stored_and_judged_again_by_later_advisories() {
    let (setup, team, key) = server();
    let push = |place: &str, body: String| team.send(put(place, body).key(&key)).json(200);
    let pushed = push("depot/app", sbom(&["calm@1.0.0"]));
    let keys = [
        "profile",
        "service",
        "components",
        "changed",
        "profile_created",
    ];
    assert_eq!(rows(&json!([pushed]), &keys), ["depot app 1 true true"]);
    assert_eq!(
        rows(&json!([push("DEPOT/App", sbom(&["calm@1.0.0"]))]), &keys),
        ["depot app 1 false false"]
    );
    push(
        "depot/old%20site?filename=..%2Fpackage-lock.json",
        npm_lock(&["exploited@1.0.0"]),
    );
    assert_eq!(
        setup.findings_of("depot"),
        [format!(r#"{} ["old site"]"#, id(1))]
    );

    setup.load(&[advisory("GHSA-calm", "npm", "calm", "0..1.0.1")]);
    assert_eq!(setup.findings_of("depot")[1], r#"GHSA-calm ["app"]"#);
    let files = &setup.json(&[
        "call",
        "portfolio_service",
        "--profile=depot",
        "--service=old site",
    ])["files"];
    assert_eq!(
        rows(files, &["path", "format"]),
        ["package-lock.json package-lock.json"]
    );
}

#[test]
fn a_bad_upload_is_refused_and_the_last_good_one_stays() {
    let (setup, team, key) = server();
    let good = sbom(&["split@1.5.0"]);
    team.send(put("depot/app", &*good).key(&key)).json(200);
    let packed = "application/vnd.nvd-mcp.inventory+json";
    for (request, status, cause) in [
        (put("depot/app", ""), 400, "empty"),
        (
            put("depot/app", &good[..good.len() - 9]),
            400,
            "cannot be read",
        ),
        (
            put("depot/app", "<html>Bad gateway</html>"),
            400,
            "no known format",
        ),
        (put("depot/app", sbom(&[])), 400, "no component"),
        (
            put("depot/app?filename=requirements.txt", "# pip freeze failed"),
            409,
            "lists no component",
        ),
        (put("depot/app", [0, 159, 146, 150]), 400, "not text"),
        (
            put("depot/app?format=products", "Access denied"),
            400,
            "no product",
        ),
        (
            put("depot/app?fliename=a", &*good),
            400,
            "It takes filename",
        ),
        (
            put("depot/app", &*good).header("Content-Type", packed),
            400,
            "nvd-mcp push",
        ),
        (
            put("depot/app", " ".repeat(20_001)),
            413,
            "HTTP_MAX_INVENTORY_BYTES",
        ),
        (put("depot/a%0Ab", &*good), 400, "one line"),
        (put("de%20pot/app", &*good), 400, "letters, digits"),
        (put("shop/web", &*good), 409, "files on the server"),
    ] {
        assert_mentions(&team.send(request.key(&key)).json(status)["message"], cause);
    }
    team.send(put("depot/app", sbom(&["calm@1.0.0"])))
        .error(401, "UNAUTHORIZED");
    let viewer = setup.key("viewer", &["--scopes=viewer"]);
    team.send(put("depot/app", sbom(&["calm@1.0.0"])).key(&viewer))
        .error(403, "MISSING_SCOPE");
    assert_eq!(setup.findings_of("depot"), [r#"GHSA-major ["app"]"#]);

    setup.say(0, "profile remove depot");
    assert_mentions(
        &team.send(put("depot/app", good).key(&key)).json(409)["message"],
        "was removed",
    );
}

#[test]
fn push_sends_what_a_scan_would_read_and_nothing_if_a_file_fails() {
    let (setup, team, _) = server();
    setup.write("web/sub/Gemfile", "gem 'anvil'\n");
    setup.write("web/py/requirements.txt", "-r base.txt\nloose\n");
    setup.write("web/py/base.txt", "pinned==1.0\n");
    let command = format!(
        "push web --url http://{} --profile depot --service a/b --owner core",
        team.address
    );
    assert_mentions(
        setup.say(0, &command),
        "for a/b of depot. The profile is new.",
    );
    setup.write("web/package-lock.json", "{");
    assert_mentions(
        setup.say(1, &command),
        "Nothing was pushed: web/package-lock.json cannot be read",
    );
    setup.write(
        "web/package-lock.json",
        npm_lock(&["exploited@1.0.0", "split@1.0.0", "calm@1.0.0"]),
    );

    setup.say(0, "profile run depot");
    let stored = setup.json(&["profile", "artifact", "findings.json", "--profile=depot"]);
    let scanned = setup.scan(&["web"]);
    assert_eq!(
        (
            &scanned["totals"]["findings"],
            &scanned["coverage"]["unchecked"]
        ),
        (&json!(3), &json!(3))
    );
    for (list, keys) in [
        ("findings", &["id", "package", "file", "direct"][..]),
        ("unchecked", &["package", "reason", "detail", "file"]),
        ("inputs", &["path", "format", "components"]),
    ] {
        assert_eq!(rows(&stored[list], keys), rows(&scanned[list], keys));
    }
    assert_eq!(
        setup.ask("get_profile --name depot")["services"][0]["owner"],
        "core"
    );

    let setup = setup.set("NVD_MCP_KEY", "nvdmcp_wrong");
    assert_mentions(setup.say(1, &command), "refused the key in NVD_MCP_KEY");
    let elsewhere = "push web --url https://nvd.example --profile depot --service a";
    assert_mentions(setup.say(1, elsewhere), "not called offline");
}

#[test]
fn uploads_for_dependency_track_are_taken_as_json_and_as_forms() {
    let (setup, team, _) = server();
    let key = setup.key(
        "plugin",
        &["--scopes=inventories:write", "--profiles=depot"],
    );
    let send = |request: Ask| team.send(request.header("X-Api-Key", &key));
    let as_json = |fields: Value, package: &str| {
        let body = with(&fields, json!({"bom": BASE64.encode(sbom(&[package]))}));
        send(Ask::new("PUT /api/v1/bom").body(body.to_string()))
    };
    let main = json!({"projectName": "app", "projectVersion": "main", "autoCreate": true, "projectTags": [{"name": "pci"}]});
    let token = as_json(main, "split@1.5.0").json(200)["token"].clone();
    for route in ["bom", "event"] {
        let asked = send(Ask::new(&format!(
            "GET /api/v1/{route}/token/{}",
            text(&token)
        )));
        assert_eq!(asked.json(200), json!({"processing": false}));
    }
    // Another branch does not clear the findings of the first.
    as_json(
        json!({"projectName": "app", "projectVersion": "fix"}),
        "split@2.0.0",
    )
    .json(200);
    as_json(
        json!({"projectName": "job", "projectVersion": "1", "isLatestProjectVersion": "true"}),
        "split@1.5.0",
    )
    .json(200);
    as_json(json!({"autoCreate": true}), "split@1.5.0").error(400, "INVALID_INPUT");

    let part = |name: &str, value: &str| {
        format!("--b\r\nContent-Disposition: form-data; name=\"{name}\"\r\n\r\n{value}\r\n")
    };
    let parts = [
        part("bom", &sbom(&["calm@1.0.0"])),
        part("projectName", "job"),
        part("projectVersion", "2"),
        part("isLatest", "true"),
    ];
    let form = Ask::new("POST /api/v1/bom").header(
        "Content-Type",
        "multipart/form-data; charset=utf-8; boundary=b",
    );
    send(form.clone().body(parts.concat() + "--b--\r\n")).json(200);
    send(form.body(parts.concat())).error(400, "INVALID_INPUT");

    assert_eq!(setup.findings_of("depot"), [r#"GHSA-major ["app@main"]"#]);
    let services = &setup.ask("get_profile --name depot")["services"];
    assert_eq!(
        rows(services, &["name", "tags"]),
        [r#"app@main ["pci"]"#, "app@fix null", "job null"]
    );
}

#[test]
fn a_key_for_one_profile_sees_and_changes_nothing_of_another() {
    let (setup, team, key) = server();
    team.send(put("depot/app", sbom(&["split@1.5.0"])).key(&key))
        .json(200);
    setup.say(0, "profile run shop");
    setup.say(0, "profile run depot");
    let limited = setup.key("limited", &["--scopes=all", "--profiles=Depot"]);
    let call = |tool: &str, arguments: Value| team.rest(&limited, tool, &arguments);

    assert_eq!(
        call("portfolio_summary", json!({})).json(200)["profile"],
        "depot"
    );
    for (tool, list) in [
        ("list_profiles", "profiles"),
        ("list_runs", "runs"),
        ("list_events", "events"),
    ] {
        let answer = call(tool, json!({})).json(200);
        assert!(
            answer[list][0].is_object() && !answer.to_string().contains("shop"),
            "{answer}"
        );
    }
    for (tool, arguments) in [
        ("portfolio_summary", json!({"profile": "shop"})),
        ("portfolio_changes", json!({"since_run_id": "run-1"})),
        ("get_plan", json!({"cursor": "run-1:0"})),
        ("get_profile", json!({"name": "shop"})),
        ("get_run_logs", json!({"run_id": "run-1"})),
        (
            "download_artifact",
            json!({"run_id": "run-1", "path": "findings.json"}),
        ),
        (
            "set_step_status",
            json!({"run_id": "run-1", "rank": 1, "state": "skipped"}),
        ),
        ("start_run", json!({"profile": "shop"})),
    ] {
        call(tool, arguments).error(404, "NOT_FOUND");
    }
    team.send(put("shop/new", sbom(&["calm@1.0.0"])).key(&limited))
        .error(403, "FORBIDDEN");

    setup.say(0, "keys update limited --profiles all");
    call("get_profile", json!({"name": "shop"})).json(200);
}

#[test]
fn a_viewer_can_use_exactly_the_tools_that_only_read() {
    let (setup, team, _) = server();
    let tools_of = |scopes: &str| {
        let key = setup.key(scopes, &["--scopes", scopes]);
        list(&team.mcp(&key, "tools/list", json!({})).json(200)["result"]["tools"]).to_vec()
    };
    let viewers = column(&tools_of("viewer"), "name");
    let mut others = column(&tools_of("all"), "name");
    others.retain(|name| !viewers.contains(name));
    assert_eq!(others, ["record_decision", "set_step_status", "start_run"]);
}

#[test]
fn a_file_that_a_failed_export_has_emptied_refuses_the_push_of_all() {
    let setup = shop();
    let push = "push app --profile depot --service app";
    setup.write("app/package-lock.json", npm_lock(&["split@1.5.0"]));
    setup.write("app/py/requirements.txt", "pinned==1.0\n");
    setup.say(0, push);

    setup.write("app/package-lock.json", npm_lock(&["calm@1.0.0"]));
    setup.write("app/py/requirements.txt", "");
    assert_mentions(setup.say(1, push), "had components and now lists none");
    assert_eq!(setup.findings_of("depot"), [r#"GHSA-major ["app"]"#]);
    setup.write("app/py/requirements.txt", "pinned==1.0\n");
    setup.write("app/package-lock.json", npm_lock(&["split@1.5.0"]));
    // A file that was never there before may be empty.
    setup.write("app/docs/requirements.txt", "");
    setup.say(0, push);

    setup.write("app/py/requirements.txt", "");
    setup.say(1, push);
    setup.say(0, &format!("{push} --exclude py"));
    setup.say(0, push);
}
