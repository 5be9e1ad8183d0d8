//! The bands into which CVSS 3 and 4 divide scores.

use super::Severity;

struct Band {
    severity: Severity,
    /// The band's name as NVD writes it.
    word: &'static str,
    lowest_score: f64,
}

impl Band {
    const fn new(severity: Severity, word: &'static str, lowest_score: f64) -> Self {
        Self {
            severity,
            word,
            lowest_score,
        }
    }
}

/// The worst band comes first.
const BANDS: [Band; 4] = [
    Band::new(Severity::Critical, "CRITICAL", 9.0),
    Band::new(Severity::High, "HIGH", 7.0),
    Band::new(Severity::Medium, "MEDIUM", 4.0),
    Band::new(Severity::Low, "LOW", 0.1),
];

impl Severity {
    /// Returns the band of a CVSS score, or `None` for a score of 0, which CVSS rates as "None".
    pub fn of_score(score: f64) -> Option<Self> {
        let band = BANDS.iter().find(|band| score >= band.lowest_score)?;
        Some(band.severity)
    }

    /// Returns the lowest score of this band, or `None` for a severity that is no band of CVSS.
    pub fn lowest_score(self) -> Option<f64> {
        self.band().map(|band| band.lowest_score)
    }

    fn band(self) -> Option<&'static Band> {
        BANDS.iter().find(|band| band.severity == self)
    }
}

/// Returns the name of a score's band as NVD writes it, such as `HIGH` or `NONE`.
pub(super) fn nvd_word_for(score: f64) -> &'static str {
    let band = Severity::of_score(score).and_then(Severity::band);
    band.map_or("NONE", |band| band.word)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn scores_fall_into_the_bands_of_the_cvss_specification() {
        for (score, severity, word) in [
            (0.0, None, "NONE"),
            (0.1, Some(Severity::Low), "LOW"),
            (3.9, Some(Severity::Low), "LOW"),
            (4.0, Some(Severity::Medium), "MEDIUM"),
            (6.9, Some(Severity::Medium), "MEDIUM"),
            (7.0, Some(Severity::High), "HIGH"),
            (8.9, Some(Severity::High), "HIGH"),
            (9.0, Some(Severity::Critical), "CRITICAL"),
        ] {
            assert_eq!(Severity::of_score(score), severity);
            assert_eq!(nvd_word_for(score), word);
        }
        assert_eq!(Severity::High.lowest_score(), Some(7.0));
        assert_eq!(Severity::Unscored.lowest_score(), None);
    }
}
