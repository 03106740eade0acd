//! What the server turns away, and that turning it away changes nothing.

use serde_json::json;

use super::server::{Server, command};
use crate::support::World;

const LOCK: &[u8] = br#"{"agent": "mallory", "patterns": ["a.rs"], "reason": "x"}"#;

#[track_caller]
fn assert_untouched(world: &World) {
    assert_eq!(world.human(&["log", "--json"]).ok().json()["entries"], json!([]));
}

#[test]
fn every_route_but_health_needs_the_token() {
    let world = World::with_files(&[]);
    let server = Server::of(&world);
    assert_eq!(server.bare("GET", "/health", &[], b"").is(200)["status"], "ok");
    let document = server.get("/openapi.json").is(200);
    let routes = document["paths"].as_object().unwrap().keys().map(String::as_str).filter(|path| *path != "/health");
    for path in routes.chain(["/", "/dashboard/main.js", "/nowhere", "/health/../status"]) {
        for method in ["GET", "POST"] {
            let response = server.bare(method, path, &[], LOCK);
            response.fails(401, "unauthorized");
            assert_eq!(response.header("www-authenticate"), "Bearer");
        }
    }
    let token = &server.token;
    for shown in
        ["Bearer", token, &format!("Basic {token}"), &format!("Bearer {}", &token[1..]), &format!("Bearer {token}0")]
    {
        server.bare("POST", "/lock", &[("Authorization", shown)], LOCK).fails(401, "unauthorized");
    }
    assert_untouched(&world);
}

#[test]
fn the_link_and_its_cookie_open_only_the_dashboard() {
    let world = World::with_files(&[]);
    let server = Server::of(&world);
    let page = server.bare("GET", &format!("/?token={}", server.token), &[], b"");
    assert_eq!(page.status, 200);
    assert!(page.header("content-security-policy").starts_with("default-src 'none'"));
    let cookie = page.header("set-cookie").split(';').next().unwrap();
    assert!(!cookie.contains(&server.token));
    assert_eq!(server.bare("GET", "/dashboard/main.js", &[("Cookie", &format!("a=b; {cookie}"))], b"").status, 200);

    server.bare("GET", "/?token=wrong", &[("Cookie", "tagout-1=wrong")], b"").fails(401, "unauthorized");
    server.bare("GET", &format!("/status?token={}", server.token), &[], b"").fails(401, "unauthorized");
    server.bare("POST", "/lock", &[("Cookie", cookie)], LOCK).fails(401, "unauthorized");
    assert_untouched(&world);
}

#[test]
fn a_foreign_origin_or_host_is_forbidden_even_with_the_token() {
    let world = World::with_files(&[]);
    let server = Server::start(command(&world).args(["--allow-host", "Build.test"]));
    let own = format!("http://{}", server.address);
    let foreign = [
        ("Origin", "https://elsewhere.test"),
        ("Origin", "null"),
        ("Origin", "http://127.0.0.1:1"),
        ("Origin", &format!("{own}.elsewhere.test")),
        ("Host", "elsewhere.test"),
        ("Host", "localhost.elsewhere.test"),
        ("Host", "elsewhere.test@localhost"),
        ("Host", "192.0.2.1"),
    ];
    for header in foreign {
        for path in ["/lock", "/mcp", "/health"] {
            server.send("POST", path, &[header], LOCK).fails(403, "unauthorized");
        }
    }
    assert_untouched(&world);
    for header in [("Origin", own.as_str()), ("Host", "localhost:9"), ("Host", "[::1]:9"), ("Host", "build.test")] {
        server.send("GET", "/status", &[header], b"").is(200);
    }
}

#[test]
fn a_body_may_have_8_mib_and_no_more() {
    let world = World::with_files(&[]);
    let server = Server::of(&world);
    let mut body = LOCK.to_vec();
    body.resize(8 * 1024 * 1024 + 1, b' ');
    for path in ["/lock", "/mcp"] {
        server.send("POST", path, &[], &body).fails(413, "limit_exceeded");
        server.send("POST", path, &[("Transfer-Encoding", "chunked")], &body).fails(413, "limit_exceeded");
    }
    assert_untouched(&world);
    server.send("POST", "/lock", &[], &body[..body.len() - 1]).is(200);
}

#[test]
fn malformed_arguments_get_400() {
    let world = World::with_files(&[]);
    let server = Server::of(&world);
    let bodies: [&[u8]; 7] = [
        &LOCK[..30],
        b"[]",
        b"\xff\xfe",
        b"",
        &[b'['; 100_000],
        br#"{"agent": "mallory", "patterns": "a.rs", "reason": "x"}"#,
        br#"{"agent": "mallory", "patterns": ["a.rs"], "reason": "x", "ttl": 5}"#,
    ];
    for body in bodies {
        server.send("POST", "/lock", &[], body).fails(400, "invalid_argument");
    }
    server.send("POST", "/lock?exclusive=false", &[], LOCK).fails(400, "invalid_argument");
    assert_untouched(&world);
}

#[test]
fn no_path_leads_out_of_the_repository() {
    let world = World::with_files(&[]);
    let server = Server::of(&world);
    world.write("../secret", "hidden\n");
    std::os::unix::fs::symlink(&world.top, world.repo.join("out")).unwrap();
    for path in [
        "../secret",
        "src/../../secret",
        "out/secret",
        ".git/tagout/http-token",
        &format!("{}/secret", world.top.display()),
    ] {
        server.post("/lock", json!({ "patterns": [path], "reason": "x" })).fails(400, "outside_repository");
        server.get(&format!("/blame?path={path}")).fails(400, "outside_repository");
        server.get(&format!("/contributions?path={path}")).fails(400, "outside_repository");
    }
    for path in ["/../secret", "/dashboard/../../secret", "/dashboard/%2e%2e/%2e%2e/secret", "/api/../lock"] {
        server.begin("GET", path, "", "").finish().fails(404, "not_found");
    }
    assert_untouched(&world);
}
