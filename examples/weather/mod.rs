//! The weather tools. The data is by Open-Meteo.com, under CC BY 4.0.

use agent_core::{ToolError, tool};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

pub struct OpenMeteo {
    client: reqwest::Client,
    geocoding: String,
    forecast: String,
}

#[derive(Serialize, JsonSchema)]
pub struct Weather {
    city: String,
    temperature_f: f64,
    wind_mph: f64,
    precipitation_mm: f64,
}

#[derive(Deserialize)]
struct Places {
    /// Left out when nothing matches.
    #[serde(default)]
    results: Vec<Place>,
}

#[derive(Deserialize)]
struct Place {
    name: String,
    latitude: f64,
    longitude: f64,
}

#[derive(Deserialize)]
struct Forecast {
    current: Current,
}

#[derive(Deserialize)]
struct Current {
    temperature_2m: f64,
    wind_speed_10m: f64,
    precipitation: f64,
}

#[tool]
impl OpenMeteo {
    pub fn new(base_url: Option<&str>) -> Self {
        let url = |own, path| format!("{}/v1/{path}", base_url.unwrap_or(own).trim_end_matches('/'));
        Self {
            client: reqwest::Client::new(),
            geocoding: url("https://geocoding-api.open-meteo.com", "search"),
            forecast: url("https://api.open-meteo.com", "forecast"),
        }
    }

    /// Get the current weather in a city.
    #[tool(read_only, timeout = "15s")]
    async fn get_weather(
        &self,
        /// The name of the city.
        #[arg(length(min = 2, max = 100))]
        city: &str,
    ) -> Result<Weather, ToolError> {
        let Places { results } = self.get(&self.geocoding, &[("name", city), ("count", "1")]).await?;
        let unknown = || ToolError::not_found(format!("No city is called {city:?}."));
        let place = results.into_iter().next().ok_or_else(unknown)?;
        let latitude = place.latitude.to_string();
        let longitude = place.longitude.to_string();
        let query = [
            ("latitude", latitude.as_str()),
            ("longitude", &longitude),
            ("current", "temperature_2m,wind_speed_10m,precipitation"),
            ("temperature_unit", "fahrenheit"),
            ("wind_speed_unit", "mph"),
        ];
        let Forecast { current } = self.get(&self.forecast, &query).await?;
        Ok(Weather {
            city: place.name,
            temperature_f: current.temperature_2m,
            wind_mph: current.wind_speed_10m,
            precipitation_mm: current.precipitation,
        })
    }

    /// Recommend what to wear in the given weather.
    ///
    /// Args:
    ///     temperature_f: The temperature that get_weather returned.
    ///     precipitation_mm: The precipitation that get_weather returned.
    #[tool(read_only, after = Self::get_weather)]
    fn clothing_recommendation(temperature_f: f64, #[arg(range(min = 0.0))] precipitation_mm: f64) -> String {
        let clothes = match temperature_f {
            ..40.0 => "a heavy coat, gloves and a hat",
            ..60.0 => "a jacket and long trousers",
            ..80.0 => "a light shirt",
            _ => "shorts and a T-shirt",
        };
        format!("Wear {clothes}.{}", if precipitation_mm > 0.0 { " Take an umbrella." } else { "" })
    }

    async fn get<T: DeserializeOwned>(&self, url: &str, query: &[(&str, &str)]) -> Result<T, ToolError> {
        let reply =
            async { self.client.get(url).query(query).send().await?.error_for_status()?.json().await };
        reply.await.map_err(|error| {
            ToolError::not_available("The weather service is not answering.").with_source(error)
        })
    }
}
