//! Encodes a CVE id as a number, its "tie", which sorts as the id's text does.
//!
//! Ties order the CVEs that are otherwise equal, and are the key of the EPSS scores. A tie is the
//! id's year, followed by the digits of its sequence number in base 11. Each digit is stored as one
//! more than its value, and 0 fills the places after the last.

/// How many digits of a sequence number are kept. That is more than any id has had so far.
const DIGITS: u32 = 13;
const BASE: i64 = 11;
const NO_DIGIT: i64 = 0;

/// Returns the tie of an id such as `CVE-2021-44228`. The start `CVE-2021-` gives a tie below that
/// of every id of the year.
pub fn tie_of_id(id: &str) -> i64 {
    let year = id.get("CVE-".len().."CVE-YYYY".len());
    let mut digits = id.get("CVE-YYYY-".len()..).unwrap_or_default().bytes();
    let mut tie = year.and_then(|year| year.parse().ok()).unwrap_or(0);
    for _ in 0..DIGITS {
        // The low four bits of an ASCII digit are its value.
        let place = digits
            .next()
            .map_or(NO_DIGIT, |digit| i64::from(digit & 0xf) + 1);
        tie = tie * BASE + place;
    }
    tie
}

/// Returns the id that has this tie.
pub fn id_of_tie(tie: i64) -> String {
    let year = tie / BASE.pow(DIGITS);
    let mut id = format!("CVE-{year:04}-");
    for power in (0..DIGITS).rev() {
        let place = (tie / BASE.pow(power)).rem_euclid(BASE);
        if place == NO_DIGIT {
            break;
        }
        id.push(char::from(b'0' + place as u8 - 1));
    }
    id
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ties_order_ids_as_text_and_give_them_back() {
        let ids = [
            "CVE-1999-0001",
            "CVE-2024-1000",
            "CVE-2024-10000",
            "CVE-2024-9999",
            "CVE-9999-9999999999999",
        ];
        let ties = ids.map(tie_of_id);
        assert!(ties.is_sorted_by(|lower, higher| lower < higher));
        assert_eq!(ties.map(id_of_tie), ids);
    }
}
