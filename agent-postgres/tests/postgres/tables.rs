//! Making, refusing and reading the tables.

use agent_core::agent::Stop;
use agent_core::store::{Runs, Store, StoreErrorKind};
use agent_core::testing::{ScriptedModel, StoreReport, check_store};
use agent_core::tool::Decision;
use agent_postgres::PostgresStore;

use crate::servers::Server;
use crate::support::*;

#[tokio::test]
#[ignore = "needs Postgres"]
async fn replicas_that_start_together_make_the_tables_once() {
    for server in [Server::start(), Server::behind_pgbouncer()] {
        server.sql("ALTER DATABASE postgres SET default_transaction_isolation = serializable");
        for schema in ["one", "user", "3"] {
            let parameter = format!("schema={schema}");
            in_time(futures_util::future::join_all((0..8).map(|_| server.store(&parameter)))).await;
            assert_eq!(server.sql(&format!(r#"SELECT version FROM "{schema}".store_version"#)), "1");
        }
        assert_eq!(
            check_store(&server.store("").await, &server.store("").await).await,
            StoreReport::default()
        );
    }
}

#[tokio::test]
#[ignore = "needs Postgres"]
async fn newer_damaged_or_foreign_tables_are_refused_and_left_as_they_are() {
    let server = Server::start();
    server.store("schema=newer").await;
    server.store("schema=damaged").await;
    server.sql(
        "UPDATE newer.store_version SET version = 999; INSERT INTO newer.leases VALUES ('', '', 'epoch');
         DELETE FROM damaged.store_version; CREATE TABLE public.records (title text)",
    );
    let before = server.dump(&[]);
    for (schema, words) in [("newer", "version 999"), ("damaged", "damaged"), ("public", "already exists")] {
        let error = PostgresStore::connect(&server.url(&format!("schema={schema}"))).await.unwrap_err();
        assert!(error.to_string().contains(words), "{error}");
    }
    assert_eq!(server.dump(&[]), before);
}

#[tokio::test]
#[ignore = "needs Postgres"]
async fn a_user_needs_no_more_than_a_schema_and_any_encoding_holds_any_text() {
    let server = Server::start();
    server.sql("CREATE DATABASE western ENCODING LATIN1 TEMPLATE template0");
    server.sql("CREATE USER app; CREATE SCHEMA agent_core AUTHORIZATION app");
    for parameter in ["user=app", "dbname=western"] {
        let text = "a\0b 🦀";
        let runs = Runs::new(server.store(parameter).await).owned_by(text);
        let agent = Desk::default().agent(ScriptedModel::new().text(text));
        let id = agent.run(text).saved_in(&runs).in_conversation(text).await.unwrap().run_id;
        assert_eq!(runs.get(&id).await.unwrap().output, text);
        assert_eq!(runs.conversations(None, 5).await.unwrap().conversations[0].id, text);
        runs.delete_conversation(text).await.unwrap();
        assert_eq!(runs.list().await.unwrap(), []);
    }
    assert_eq!(server.sql("SELECT count(*) FROM agent_core.records"), "0");
}

#[tokio::test]
#[ignore = "needs Postgres"]
async fn a_log_that_lacks_a_record_is_an_error() {
    let server = Server::start();
    let store = server.store("").await;
    let log = store.lock("log").await.unwrap();
    log.restore(vec!["1".into(), "2".into(), "3".into()], std::time::SystemTime::now()).await.unwrap();
    for harm in [
        r"UPDATE # SET body = '\xff' WHERE position = 2",
        "DELETE FROM # WHERE position = 2",
        "DELETE FROM #",
    ] {
        server.sql(&harm.replace('#', "agent_core.records"));
        assert_eq!(store.read("log").await.unwrap_err().kind(), StoreErrorKind::Unreadable, "{harm}");
    }
}

#[tokio::test]
#[ignore = "needs Postgres"]
async fn version_1_of_the_tables_opens_and_is_what_this_release_makes() {
    let released = Server::start();
    released.sql(&std::fs::read_to_string(fixture("postgres-v1.sql")).unwrap());
    let runs = Runs::new(released.store("").await).owned_by("ada");
    let fresh = Server::start();
    fresh.store("").await;
    assert_eq!(released.dump(&["--schema-only"]), fresh.dump(&["--schema-only"]));

    let id = only_run(&runs).await;
    let waiting = runs.get(&id).await.unwrap();
    assert_eq!((waiting.stop, waiting.pending[0].name.as_str()), (Stop::Suspended, "pay_large"));
    runs.decide(&id, &waiting.pending[0].id, Decision::approve()).await.unwrap();
    let folder = tempfile::tempdir().unwrap();
    let mut resume = replica(folder.path());
    crate::servers::output_of(resume.args([
        "runs",
        "resume",
        &id,
        "--owner",
        "ada",
        "--store",
        &released.url(""),
    ]));
    assert_eq!(std::fs::read_to_string(folder.path().join("ledger")).unwrap(), format!("{id} 1\n"));
    let paged = released.store("").await.list_page("run/\"ada\"/", None, 5).await.unwrap();
    assert!(paged[0].last_record().contains("finished"));
}
