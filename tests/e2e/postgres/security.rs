//! TLS, and keeping the password to itself.

use std::{
    fs,
    io::Write,
    os::unix::fs::{MetadataExt, PermissionsExt, chown},
};

use super::{Server, machine, server::PASSWORD};
use crate::support::{Output, Run, World};

fn reserve(world: &World, url: &str) -> Output {
    world
        .tagout("ann", &["reserve", "src"])
        .env("TAGOUT_STORE", url)
        .env("TAGOUT_LOG", "trace")
        .run()
        .never_says(PASSWORD)
}

const CERTIFICATES: &str = r#"
cd ..
new="openssl req -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes"
for ca in ca stranger; do $new -x509 -days 2 -subj /CN=$ca -keyout $ca.key -out $ca.pem; done
echo subjectAltName=DNS:localhost > names
for name in server holder; do
    $new -subj /CN=$name -keyout $name.key -out $name.csr
    openssl x509 -req -days 2 -in $name.csr -CA ca.pem -CAkey ca.key -CAcreateserial -extfile names -out $name.pem
done
"#;

#[test]
#[ignore = "needs PostgreSQL and openssl"]
fn sslmode_decides_what_the_server_must_prove() {
    let (mut server, world) = (Server::create(), machine(""));
    world.sh("human", CERTIFICATES).ok();
    let data = server.data();
    for file in ["server.pem", "server.key", "ca.pem"] {
        fs::copy(world.top.join(file), data.join(file)).unwrap();
        chown(data.join(file), Some(data.metadata().unwrap().uid()), None).unwrap();
    }
    let mut conf = fs::File::options().append(true).open(data.join("postgresql.conf")).unwrap();
    writeln!(conf, "ssl = on\nssl_cert_file = 'server.pem'\nssl_ca_file = 'ca.pem'").unwrap();
    let rules =
        "local all all trust\nhostssl all holder 127.0.0.1/32 cert\nhostssl all all 127.0.0.1/32 scram-sha-256\n";
    fs::write(data.join("pg_hba.conf"), rules).unwrap();
    server.resume();

    let (by_address, by_name) = (&server.url, &server.url.replace("127.0.0.1", "localhost"));
    let top = world.top.display();
    for (url, query, complaint) in [
        (by_address, String::new(), None),
        (by_address, "sslmode=require&channel_binding=require".into(), None),
        (by_address, format!("sslmode=verify-ca&sslrootcert={top}/ca.pem"), None),
        (by_name, format!("sslmode=verify-full&sslrootcert={top}/ca.pem"), None),
        (by_address, "sslmode=disable".into(), Some("no encryption")),
        (by_address, format!("sslmode=verify-full&sslrootcert={top}/ca.pem"), Some("not valid for name")),
        (by_name, format!("sslmode=verify-full&sslrootcert={top}/stranger.pem"), Some("UnknownIssuer")),
        (by_name, format!("sslmode=require&sslrootcert={top}/stranger.pem"), Some("UnknownIssuer")),
        (by_name, "sslmode=verify-full".into(), Some("UnknownIssuer")),
        (by_name, format!("sslmode=verify-ca&sslrootcert={top}/names"), Some("holds no certificate")),
    ] {
        // The name is only for the certificate: it may resolve to an address where nothing listens.
        let output = reserve(&world, &format!("{url}?hostaddr=127.0.0.1&{query}"));
        match complaint {
            None => output.ok(),
            Some(complaint) => output.exits(1).says(complaint),
        };
    }
    let system = format!("{by_name}?hostaddr=127.0.0.1&sslmode=verify-full");
    world
        .tagout("ann", &["whoami"])
        .env("TAGOUT_STORE", system)
        .env("SSL_CERT_FILE", world.top.join("ca.pem"))
        .run()
        .ok();

    server.sql("CREATE ROLE holder LOGIN IN ROLE fleet");
    let holder = format!("postgres://holder@127.0.0.1:{}/fleet?sslmode=require", server.port());
    reserve(&world, &holder).exits(1).says("certificate");
    reserve(&world, &format!("{holder}&sslcert={top}/holder.pem&sslkey={top}/holder.key")).ok();
}

#[test]
#[ignore = "needs PostgreSQL"]
fn the_password_may_live_elsewhere_and_is_never_shown_or_written() {
    let server = Server::start();
    let (world, url) = (machine(&server.url), &server.url);
    reserve(&world, url).ok();
    reserve(&world, &format!("{url}?sslmode=require")).exits(1).says("does not support TLS");
    reserve(&world, &format!("{url}?sslmood=require")).exits(1).says("sslmood");
    reserve(&world, &format!("{url}-missing")).exits(1).says("Create the database");
    reserve(&world, &url.replace(PASSWORD, &format!("{PASSWORD}x"))).exits(1).says("password authentication failed");
    reserve(&world, &url.replace(PASSWORD, &format!("x/{PASSWORD}"))).exits(1).says("%2F");

    let bare = url.replace(&format!(":{PASSWORD}"), "");
    reserve(&world, &bare).exits(1).says("~/.pgpass");
    world.tagout("ann", &["whoami"]).env("TAGOUT_STORE", &bare).env("PGPASSWORD", PASSWORD).run().ok();
    let file = world.top.join("home/.pgpass");
    fs::write(&file, format!("127.0.0.1:{}:fleet:fleet:{PASSWORD}\n", server.port())).unwrap();
    fs::set_permissions(&file, fs::Permissions::from_mode(0o644)).unwrap();
    reserve(&world, &bare).exits(1).says("chmod 600");
    fs::set_permissions(&file, fs::Permissions::from_mode(0o600)).unwrap();
    reserve(&world, &bare).ok();
    fs::remove_file(file).unwrap();

    world.human(&["init", "--shared", "--client", "claude", "--client", "codex"]).ok().never_says(PASSWORD);
    for command in ["status", "log", "doctor"] {
        assert_ne!(world.human(&[command]).never_says(PASSWORD).never_says("--help").stdout, "");
    }
    world.command("grep").args(["-rl", PASSWORD]).arg(&world.top).run().exits(1);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn libpqs_sslmode_variable_counts_unless_the_url_has_its_own() {
    let server = Server::start();
    let mut world = machine(&server.url);
    world.env.push(("PGSSLMODE".into(), "verify-full".into()));
    world.human(&["status"]).exits(1).says("TLS");
    world.env.push(("TAGOUT_STORE".into(), format!("{}?sslmode=disable", server.url)));
    world.human(&["status"]).ok();
}
