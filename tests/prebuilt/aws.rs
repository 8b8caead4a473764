use agent_core::tool::ToolErrorKind::{Failed, Forbidden, InvalidInput, NotAvailable};
use agent_core::tools;
use agent_tools::aws::Aws;
use serde_json::{Value, json};

use crate::{ok, put, refused};

fn call(service: &str, operation: &str, parameters: Value) -> Value {
    json!({"service": service, "operation": operation, "parameters": parameters})
}

#[test]
fn only_a_listed_operation_reaches_the_cli() {
    let aws = Aws::allow(["s3:ListBuckets"])
        .unwrap()
        .program("/no/such/aws")
        .env("AWS_SECRET_ACCESS_KEY", "s3cret");
    assert!(!format!("{aws:?}").contains("s3cret"));
    let aws = tools![Aws = aws];
    for (service, operation) in
        [("s3", "DeleteBucket"), ("--debug", "ListBuckets"), ("s3", "list-buckets --debug")]
    {
        refused(&aws, "aws_call", call(service, operation, json!({})), Forbidden, "s3api list-buckets");
    }
    refused(&aws, "aws_call", call("s3api", "list_buckets", json!({})), NotAvailable, "cannot be started");
    for entry in ["s3", "s3:*", "--profile:x"] {
        assert!(Aws::allow([entry]).unwrap_err().to_string().contains(entry));
    }
}

#[test]
#[ignore = "needs the AWS CLI and moto"]
fn calls_reach_moto_and_values_stay_text() {
    let home = tempfile::tempdir().unwrap();
    let port = std::env::var("MOTO_PORT").unwrap();
    let allowed = ["s3:CreateBucket", "s3:ListObjectsV2", "ssm:PutParameter", "ssm:get-parameter"];
    let aws = Aws::allow(allowed)
        .unwrap()
        .program(std::env::var("AWS_CLI").unwrap())
        .env("AWS_ENDPOINT_URL", format!("http://127.0.0.1:{port}"))
        .env("AWS_EC2_METADATA_DISABLED", "true")
        .env("AWS_CONFIG_FILE", home.path().join("config"))
        .env("AWS_SHARED_CREDENTIALS_FILE", home.path().join("credentials"))
        .env("AWS_ACCESS_KEY_ID", "test")
        .env("AWS_SECRET_ACCESS_KEY", "test")
        .env("AWS_REGION", "us-east-1");
    let aws = tools![Aws = aws];
    ok(&aws, "aws_call", call("s3", "CreateBucket", json!({"Bucket": "logs"})));
    assert_eq!(ok(&aws, "aws_call", call("s3", "ListObjectsV2", json!({"Bucket": "logs"})))["Name"], "logs");
    refused(&aws, "aws_call", call("s3", "ListObjectsV2", json!({"Bucket": "none"})), Failed, "NoSuchBucket");
    refused(&aws, "aws_call", call("s3", "ListObjectsV2", json!({"--debug": 1})), InvalidInput, "Bucket");

    put(home.path(), "note", "private");
    for value in [format!("file://{}/note", home.path().display()), "--debug 港".into()] {
        let parameter = json!({"Name": "n", "Type": "String", "Value": value, "Overwrite": true});
        ok(&aws, "aws_call", call("ssm", "PutParameter", parameter));
        assert_eq!(
            ok(&aws, "aws_call", call("ssm", "GetParameter", json!({"Name": "n"})))["Parameter"]["Value"],
            value
        );
    }
}
