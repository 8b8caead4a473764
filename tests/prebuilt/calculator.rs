use agent_core::tool::ToolErrorKind::{Failed, InvalidInput};
use agent_core::tools;
use agent_tools::calculator::calculator;
use serde_json::{Value, json};

use crate::{ok, refused};

fn check(cases: &[(&str, &str)]) {
    let catalog = tools![calculator];
    let wrong = cases.iter().filter_map(|(expression, result)| {
        let given = agent_core::testing::call(&catalog, "calculator", json!({"expression": expression}));
        (given.as_ref().ok() != Some(&Value::from(*result))).then(|| format!("{expression} gave {given:?}"))
    });
    assert_eq!(wrong.collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn arithmetic_is_exact() {
    check(&[
        ("0.1 + 0.2", "0.3"),
        ("0x1d6 to decimal", "470"),
        ("255 in hex", "0xff"),
        ("2^70", "1180591620717411303424"),
        ("-2^2 + 2**3^2 + 2^-1", "508.5"),
        ("15% of 80", "12"),
        ("200 * (1 + 15%) + 15% of 100", "245"),
        ("10% + 5%", "0.15"),
        ("0.256 to %", "25.6%"),
        ("17 % 5 + (-7 mod 3)", "4"),
        ("1,234,567.5 × 2", "2469135"),
        ("1.5 million / 3", "500000"),
        ("round(3.14159,2)", "3.14"),
        ("round(-2.5) + round(1250, -2)", "1297"),
        ("round(250000 * (0.05/12) / (1 - (1 + 0.05/12)^(-12 * 3)))", "7493"),
        ("SQRT(2.25) + (-8)^(1/3) + 0^2", "-0.5"),
        ("floor(log(1000)) + log2(1/8) + log(81, 3)", "4"),
        ("exp(0) + cos(0) + ln(1) + sin(0)", "2"),
        ("20! / 18! + 52 nCr 5 + fib 10", "2599395"),
        ("max(1, 200) - min(3, 2) + mean(1, 2)", "199.5"),
        ("1/3 + 1/4 to fraction", "7/12"),
        ("2(3 + 4)", "14"),
        (&["1"; 200].join("+"), "200"),
        (&format!("{}1{}", "(".repeat(499), ")".repeat(499)), "1"),
        (&format!("{}1{}", "(1+".repeat(200), ")".repeat(200)), "201"),
        (&format!("{}1", "-".repeat(998)), "1"),
    ]);
}

#[test]
fn every_digit_of_a_rounded_result_is_right() {
    check(&[
        ("sqrt(2) to 30 dp", "approx. 1.414213562373095048801688724210"),
        ("sqrt(2) to 3 dp", "approx. 1.414"),
        ("e to 40 sf", "approx. 2.718281828459045235360287471352662497757"),
        ("pi", "approx. 3.1415926535897932385"),
        ("2/3", "approx. 0.66666666666666666667"),
        ("6.674e-11/3", "approx. 2.2246666666666666667e-11"),
        ("9.9996 to 4 sf", "approx. 10.00"),
        ("123456 to 2 sf", "approx. 1.2e5"),
        ("ln(2)", "approx. 0.69314718055994530942"),
        ("sin(1e22) to 15 dp", "approx. -0.852200849767189"),
        ("exp(pi sqrt(163)) to 13 dp", "approx. 262537412640768743.9999999999993"),
        ("(sqrt(1e60 + 1) - 1e30) to 5 sf", "approx. 5.0000e-31"),
        ("(1 + 1e-9)^1e9 to 12 sf", "approx. 2.71828182710"),
        ("sin(30 degrees)", "approx. 0.5"),
        ("atan(1) to degrees", "approx. 45 degrees"),
        ("sin(pi)", "approx. 0 (to 1000 dp)"),
        ("ln(1 + 1e-900)", "approx. 1e-900"),
    ]);
}

#[test]
fn units_are_converted_exactly() {
    check(&[
        ("5 ft + 3 inches to cm", "160.02 cm"),
        ("5 ft 3 in in cm", "160.02 cm"),
        ("100 km / 2 hours", "50 km / hours"),
        ("60 mph * 30 min to miles", "30 miles"),
        ("5 km / 200 m", "25"),
        ("1/2 cup to ml", "118.29411825 ml"),
        ("100 °F to °C to 2 dp", "approx. 37.78 °C"),
        ("-40 C to F", "-40 F"),
        ("0 celsius to mK", "273150 mK"),
        ("1 dm3 to liters", "1 liters"),
        ("1 GiB to MB", "1073.741824 MB"),
        ("sqrt(9 m^2)", "3 m"),
        ("1 turn to degrees", "360 degrees"),
        ("round(1 mile to km, 1)", "1.6 km"),
    ]);
}

#[test]
fn what_cannot_be_vouched_for_is_an_error() {
    let catalog = tools![calculator];
    let vast = [
        "9^9^9",
        "100000000!",
        "1/7 to 4000000000 dp",
        "fib 4000000000",
        "1e4000000000",
        "999999999 nCr 5000000",
    ];
    for expression in vast {
        refused(&catalog, "calculator", json!({"expression": expression}), Failed, "stopped");
    }
    for expression in ["floor(sqrt(2)^2)", "1 / (pi - pi)"] {
        refused(&catalog, "calculator", json!({"expression": expression}), Failed, "vouched");
    }
    let invalid = "(x: x x)(x: x x); 1 << 9; 99999d99999; 1/0; 0^-1; 1 kg + 1 m; sqrt(-1); ln(0); asin(2); 6/2(1+2); \
        1 / 50 Hz; sin 30 degrees; round(1,234); 3,14; 2 3; 1.2.3; 1 parsec to m; 5 USD to EUR; 2.5!; today; 3 Hz to rpm; \
        max(20 °C, 60 °F); 100 + 15%; 80 - 10% + 1; (";
    for expression in invalid.split("; ") {
        refused(&catalog, "calculator", json!({"expression": expression}), InvalidInput, "");
    }
}

#[test]
fn no_expression_breaks_it_and_more_digits_agree_with_fewer() {
    let catalog = tools![calculator];
    let parts: Vec<&str> =
        "0 1 2.5 1e-40 7 pi e ( ( ) ) + - * / ^ % ! , sqrt( ln( exp( sin( acos( round( m to"
            .split(' ')
            .collect();
    let mut random = fastrand::Rng::with_seed(20);
    let mut compared = 0;
    for _ in 0..3000 {
        let expression: Vec<&str> =
            (0..random.usize(1..7)).map(|_| parts[random.usize(..parts.len())]).collect();
        let expression = expression.join(" ");
        let short = json!({"expression": format!("({expression}) to 8 dp")});
        match agent_core::testing::call(&catalog, "calculator", short) {
            Ok(short) => {
                let long =
                    ok(&catalog, "calculator", json!({"expression": format!("({expression}) to 30 dp")}));
                let [short, long] = [short, long].map(|shown| {
                    crate::text(&shown).split(' ').find_map(|word| word.parse::<f64>().ok()).unwrap()
                });
                assert!((short - long).abs() <= 5.1e-9 + long.abs() * 1e-15, "{expression}: {short} {long}");
                compared += 1;
            }
            Err(error) => assert!(matches!(error.kind(), InvalidInput | Failed), "{expression}: {error:?}"),
        }
    }
    assert!(compared > 100);
}
