//! Passwords and certificates, right and wrong.

use std::fs;
use std::path::Path;

use agent_core::store::Store;
use agent_postgres::PostgresStore;

use crate::servers::{Server, free_port, output_of, unprivileged};

async fn assert_refused(url: &str, words: &str) {
    let message = PostgresStore::connect(url).await.unwrap_err().to_string();
    assert!(message.contains(words), "{url}: {message}");
    assert!(!message.contains("hunter") && !message.contains('\n'), "{message}");
}

#[tokio::test]
async fn a_server_that_is_not_there_or_is_no_postgres_gives_one_line() {
    assert_refused(&format!("postgres://u:hunter2@127.0.0.1:{}/d", free_port()), "refused").await;
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("postgres://u:hunter2@{}/d", listener.local_addr().unwrap());
    tokio::join!(assert_refused(&url, "Postgres at 127.0.0.1"), async {
        let (mut stream, _) = listener.accept().await.unwrap();
        tokio::io::AsyncWriteExt::write_all(&mut stream, b"HTTP/1.1 400 Bad Request\r\n\r\n").await.unwrap();
    });
    assert_refused(&format!("{url}?sslrootcert=/missing.pem"), "/missing.pem cannot be read").await;
}

/// `signer` is `None` for a certificate that signs itself.
fn certify(folder: &Path, name: &str, subject: &str, signer: Option<&str>) {
    let mut openssl = unprivileged(folder, "openssl");
    openssl.args(["req", "-x509", "-nodes", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"]);
    openssl.args(["-subj", &format!("/CN={subject}"), "-addext", &format!("subjectAltName=DNS:{subject}")]);
    if let Some(signer) = signer {
        openssl.args(["-CA", &format!("{signer}.crt"), "-CAkey", &format!("{signer}.key")]);
        openssl.args(["-addext", "basicConstraints=critical,CA:FALSE"]);
    }
    output_of(openssl.args(["-keyout", &format!("{name}.key"), "-out", &format!("{name}.crt")]));
}

fn with_tls(signer: Option<&str>) -> Server {
    let server = Server::start_after(|data| {
        certify(data, "root", "root", None);
        certify(data, "other", "localhost", None);
        certify(data, "server", "localhost", signer);
        certify(data, "client", "certified", Some("root"));
        fs::write(data.join("postgresql.auto.conf"), "ssl = on\nssl_ca_file = 'root.crt'\n").unwrap();
        let rules =
            "host all test all trust\nhostssl all certified all cert\nhostssl all all all scram-sha-256\n";
        fs::write(data.join("pg_hba.conf"), rules).unwrap();
    });
    server.sql("CREATE USER app SUPERUSER PASSWORD 'hunter2@/'; CREATE USER certified SUPERUSER");
    server
}

#[tokio::test]
#[ignore = "needs Postgres"]
async fn tls_verifies_the_server_and_its_name() {
    for (signer, trusted) in [(Some("root"), "root"), (None, "server")] {
        let server = with_tls(signer);
        let data = server.folder.path().join("data").display().to_string();
        let url = |who: &str, host: &str, parameters: &str| {
            format!("postgres://{who}@{host}:{}/postgres?hostaddr=127.0.0.1&{parameters}", server.public_port)
        };
        let app = "app:hunter2%40%2F";
        let roots = format!("sslmode=verify-full&sslrootcert={data}/{trusted}.crt");
        let store = PostgresStore::connect(&url(app, "localhost", &roots)).await.unwrap();
        store.lock("log").await.unwrap().append("over TLS".into()).await.unwrap();
        assert!(!format!("{store:?}").contains("hunter"));
        let own = format!("{roots}&sslcert={data}/client.crt&sslkey={data}/client.key");
        let store = PostgresStore::connect(&url("certified", "localhost", &own)).await.unwrap();
        assert_eq!(store.read("log").await.unwrap(), ["over TLS"]);

        assert_refused(&url(app, "127.0.0.1", &roots), "not valid for name").await;
        assert_refused(&url(app, "localhost", &format!("sslrootcert={data}/other.crt")), "certificate").await;
        assert_refused(&url(app, "localhost", "sslmode=require"), "`sslrootcert`").await;
        assert_refused(&url(app, "localhost", &format!("sslrootcert={data}/root.key")), "not a certificate")
            .await;
        assert_refused(&url("app:hunter3", "localhost", &roots), "password authentication failed").await;
        assert_refused(&url(app, "localhost", ""), "no encryption").await;
    }
}

#[tokio::test]
#[ignore = "needs Postgres"]
async fn a_server_without_tls_is_refused_when_tls_is_wanted() {
    let server = Server::start();
    assert_refused(&server.url("sslmode=require"), "does not support TLS").await;
    assert_refused(&server.url("dbname=absent"), r#"database "absent" does not exist"#).await;
}
