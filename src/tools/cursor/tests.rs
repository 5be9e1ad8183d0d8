use proptest::{prelude::*, test_runner::RngSeed};

use super::*;

const SECRET: &[u8] = b"sixteen letters!";
const TTL: Duration = Duration::from_secs(1800);

fn moment() -> impl Strategy<Value = Moment> {
    (Moment::MIN.millis()..=Moment::MAX.millis()).prop_map(Moment::from_millis)
}

fn cursor() -> impl Strategy<Value = Cursor> {
    let window = || (moment(), moment()).prop_map(|(start, end)| Window { start, end });
    let count = || any::<u32>().prop_map(u64::from);
    let last = (moment(), any::<u16>(), 0..1u64 << 40).prop_map(|(time, year, number)| SortKey {
        time,
        year,
        number,
    });
    let position = prop_oneof![
        count().prop_map(Position::From),
        (proptest::option::of(window()), any::<(i64, i64, u32)>()).prop_map(
            |(window, (value, tie, generation))| {
                Position::Past {
                    window,
                    last: Place { value, tie },
                    generation,
                }
            }
        ),
        (window(), count()).prop_map(|(window, offset)| Position::Before { window, offset }),
        (window(), window(), last).prop_map(|(window, slice, last)| Position::After {
            window,
            slice,
            last
        }),
    ];
    (any::<u8>(), ".*", count(), 0..1u64 << 24, count(), position).prop_map(
        |(tool, query, seconds, page, total, position)| Cursor {
            tool,
            query: QueryHash::of(&query),
            issued_at: Moment::from_millis(seconds as i64 * 1000),
            page,
            total,
            position,
        },
    )
}

fn reason(token: &str, secret: &[u8], now: Moment) -> Option<String> {
    Cursor::open(token, secret, TTL, now).err().map(|error| {
        error.to_json()["details"]["reason"]
            .as_str()
            .unwrap()
            .to_owned()
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_cursor_comes_back_whole_from_at_most_100_characters(cursor in cursor()) {
        let token = cursor.seal(SECRET);
        prop_assert!(token.len() <= 100);
        prop_assert_eq!(Cursor::open(&token, SECRET, TTL, cursor.issued_at).unwrap(), cursor);
    }

    #[test]
    fn any_altered_token_is_refused(cursor in cursor(), other in "[A-Za-z0-9_.=é-]") {
        let token = cursor.seal(SECRET);
        for at in 0..token.len() {
            let (head, tail) = token.split_at(at);
            let altered = [head.to_owned(), format!("{head}{}", &tail[1..]), format!("{head}{other}{}", &tail[1..]), format!("{head}{other}{tail}"), format!("{token}{other}")];
            for altered in altered.iter().filter(|altered| **altered != token) {
                let reason = reason(altered, SECRET, cursor.issued_at);
                prop_assert!(matches!(reason.as_deref(), Some("signature" | "format")), "{altered}: {reason:?}");
            }
        }
    }

    #[test]
    fn a_cursor_needs_its_secret_and_lasts_for_its_ttl(cursor in cursor()) {
        let token = cursor.seal(SECRET);
        prop_assert_eq!(reason(&token, b"another secret!!", cursor.issued_at), Some("signature".into()));
        prop_assert_eq!(reason(&token, SECRET, cursor.issued_at.plus(1_800_000)), None);
        prop_assert_eq!(reason(&token, SECRET, cursor.issued_at.plus(1_801_000)), Some("expired".into()));
    }
}
