use std::collections::HashMap;

use agent_core::tool::ToolErrorKind;
use agent_core::tools;
use agent_examples::weather::OpenMeteo;
use axum::extract::Query;
use axum::routing::get;
use axum::{Json, Router};
use serde_json::{Value, json};

/// Knows Chicago alone, where it is 34.5 °F and raining.
pub async fn open_meteo() -> String {
    let search = async |Query(query): Query<HashMap<String, String>>| match query["name"].as_str() {
        "Chicago" => {
            Json(json!({ "results": [{ "name": "Chicago", "latitude": 41.85, "longitude": -87.65 }] }))
        }
        _ => Json(json!({ "generationtime_ms": 0.5 })),
    };
    let forecast = async |Query(query): Query<HashMap<String, String>>| {
        let asked =
            ["latitude", "longitude", "temperature_unit", "wind_speed_unit"].map(|key| query[key].as_str());
        assert_eq!(asked, ["41.85", "-87.65", "fahrenheit", "mph"]);
        Json(json!({ "current": { "temperature_2m": 34.5, "wind_speed_10m": 12.3, "precipitation": 1.2 } }))
    };
    crate::serve(Router::new().route("/v1/search", get(search)).route("/v1/forecast", get(forecast))).await
}

#[tokio::test]
async fn the_weather_comes_from_the_service_and_failures_are_clear() {
    let catalog = tools![OpenMeteo = OpenMeteo::new(Some(&open_meteo().await))];
    let weather: Value =
        catalog.call("get_weather", r#"{"city": "Chicago"}"#).await.unwrap().decode().unwrap();
    assert_eq!(
        weather,
        json!({ "city": "Chicago", "temperature_f": 34.5, "wind_mph": 12.3, "precipitation_mm": 1.2 })
    );
    let error = catalog.call("get_weather", r#"{"city": "x&name=Chicago"}"#).await.unwrap_err();
    assert_eq!(error.kind(), ToolErrorKind::NotFound);

    let closed = tokio::net::TcpSocket::new_v4().unwrap();
    closed.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let offline =
        tools![OpenMeteo = OpenMeteo::new(Some(&format!("http://{}", closed.local_addr().unwrap())))];
    let error = offline.call("get_weather", r#"{"city": "Chicago"}"#).await.unwrap_err();
    assert_eq!(
        (error.kind(), error.message()),
        (ToolErrorKind::NotAvailable, "The weather service is not answering.")
    );
}

#[tokio::test]
async fn clothes_follow_the_bands() {
    let catalog = tools![OpenMeteo = OpenMeteo::new(None)];
    for (degrees, rain, word) in
        [(39.9, 0.0, "coat"), (40.0, 0.1, "jacket"), (60.0, 0.0, "light"), (80.0, 3.0, "shorts")]
    {
        let arguments = json!({ "temperature_f": degrees, "precipitation_mm": rain }).to_string();
        let advice = catalog.call("clothing_recommendation", &arguments).await.unwrap().to_string();
        assert!(advice.contains(word) && advice.contains("umbrella") == (rain > 0.0), "{advice}");
    }
}
