//! Properties that hold for every cursor.

use proptest::{prelude::*, test_runner::RngSeed};

use super::*;

const SECRET: &[u8] = b"sixteen letters!";
const TTL: Duration = Duration::from_secs(1800);

fn any_moment() -> impl Strategy<Value = Moment> {
    (Moment::MIN.millis()..=Moment::MAX.millis()).prop_map(Moment::from_millis)
}

fn any_window() -> impl Strategy<Value = Window> {
    (any_moment(), any_moment()).prop_map(|(start, end)| Window { start, end })
}

fn any_count() -> impl Strategy<Value = u64> {
    any::<u32>().prop_map(u64::from)
}

prop_compose! {
    fn any_position_in_slice()(
        window in any_window(),
        slice in any_window(),
        time in any_moment(),
        year in any::<u16>(),
        number in 0..1u64 << 40,
    ) -> Position {
        Position::InSlice { window, slice, last: FeedKey { time, year, number } }
    }
}

prop_compose! {
    fn any_position_in_mirror()(
        window in proptest::option::of(any_window()),
        value in any::<i64>(),
        tie in any::<i64>(),
        generation in any::<u32>(),
    ) -> Position {
        Position::InMirror { window, last: SortPosition { value, tie }, generation }
    }
}

fn any_position() -> impl Strategy<Value = Position> {
    let backwards = (any_window(), any_count())
        .prop_map(|(window, offset)| Position::Backwards { window, offset });
    prop_oneof![
        any_count().prop_map(Position::Offset),
        backwards,
        any_position_in_slice(),
        any_position_in_mirror(),
    ]
}

prop_compose! {
    fn any_cursor()(
        tool in any::<u8>(),
        query in ".*",
        seconds in any_count(),
        page in 0..1u64 << 24,
        total in any_count(),
        position in any_position(),
    ) -> Cursor {
        let issued_at = Moment::from_millis(seconds as i64 * 1000);
        Cursor { tool, query: QueryHash::of(&query), issued_at, page, total, position }
    }
}

/// Returns the reason for which a token is refused, or `None` if it is accepted.
fn refusal(token: &str, secret: &[u8], now: Moment) -> Option<String> {
    let error = Cursor::open(token, secret, TTL, now).err()?;
    let reason = error.detail("reason").unwrap();
    Some(reason.as_str().unwrap().to_owned())
}

/// Lists the tokens that come of cutting `token` short, or of dropping, replacing or adding one
/// character. `other` is the character to put in.
fn alterations(token: &str, other: &str) -> Vec<String> {
    let mut altered = vec![format!("{token}{other}")];
    for index in 0..token.len() {
        let (head, tail) = token.split_at(index);
        altered.push(head.to_owned());
        altered.push(format!("{head}{}", &tail[1..]));
        altered.push(format!("{head}{other}{}", &tail[1..]));
        altered.push(format!("{head}{other}{tail}"));
    }
    altered.retain(|altered| altered != token);
    altered
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_cursor_comes_back_whole_from_at_most_100_characters(cursor in any_cursor()) {
        let token = cursor.seal(SECRET);
        prop_assert!(token.len() <= 100);
        prop_assert_eq!(Cursor::open(&token, SECRET, TTL, cursor.issued_at).unwrap(), cursor);
    }

    #[test]
    fn any_altered_token_is_refused(cursor in any_cursor(), other in "[A-Za-z0-9_.=é-]") {
        for altered in alterations(&cursor.seal(SECRET), &other) {
            let reason = refusal(&altered, SECRET, cursor.issued_at);
            let is_refused = matches!(reason.as_deref(), Some("signature" | "format"));
            prop_assert!(is_refused, "{altered}: {reason:?}");
        }
    }

    #[test]
    fn a_cursor_needs_its_secret_and_lasts_for_its_ttl(cursor in any_cursor()) {
        let token = cursor.seal(SECRET);
        let issued = cursor.issued_at;
        prop_assert_eq!(refusal(&token, b"another secret!!", issued), Some("signature".into()));
        prop_assert_eq!(refusal(&token, SECRET, issued.plus(1_800_000)), None);
        prop_assert_eq!(refusal(&token, SECRET, issued.plus(1_801_000)), Some("expired".into()));
    }
}
