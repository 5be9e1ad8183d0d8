//! What the spec says about a tool's parameters, as static data.

/// The parameters of a tool, or of an object inside its arguments.
#[derive(Debug)]
pub struct Group {
    pub params: &'static [Param],
    pub rules: &'static [Rule],
}

#[derive(Debug)]
pub struct Param {
    pub name: &'static str,
    pub description: &'static str,
    pub kind: Kind,
    pub required: bool,
    pub default: Option<Literal>,
    pub on_mirror: OnMirror,
}

/// What the mirror allows that NVD's API does not.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum OnMirror {
    Same,
    /// The API has no such parameter.
    Only,
    /// A higher maximum for an integer.
    UpTo(u64),
}

#[derive(Debug, Clone, Copy)]
pub enum Literal {
    Boolean(bool),
    Integer(u64),
}

#[derive(Debug, Clone, Copy)]
pub enum Kind {
    Boolean,
    Integer {
        min: u64,
        max: Bound,
    },
    Number {
        min: u64,
        max: u64,
    },
    Text {
        min: u64,
        max: Bound,
        /// Whether it is searched for, and so needs a letter or a digit.
        is_keyword: bool,
    },
    Choice(Choices),
    Format(Format),
    List {
        item: &'static Kind,
        max: Bound,
    },
    /// Keys of the tool's record.
    Fields(&'static [&'static str]),
    Group(&'static Group),
}

/// Text with a parser of its own.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    CveId,
    CweId,
    Uuid,
    /// A CPE name, or the start of one.
    Cpe,
    /// A CPE name of one version of one product.
    VersionedCpe,
    CvssVector,
    Date,
    /// A calendar day, which becomes the window that covers it.
    Day,
}

#[derive(Debug, Clone, Copy)]
pub struct Choices {
    pub values: &'static [&'static str],
    /// Other spellings, each with the value that it stands for.
    pub aliases: &'static [(&'static str, &'static str)],
    /// Whether other values pass too, because NVD adds them without notice.
    pub open: bool,
}

/// An upper limit, which a setting may lower.
#[derive(Debug, Clone, Copy)]
pub struct Bound {
    pub ceiling: u64,
    /// An index into the values of the settings.
    pub setting: Option<usize>,
}

impl Bound {
    pub fn under(self, settings: &[u64]) -> u64 {
        let lowered = self.setting.and_then(|index| settings.get(index));
        lowered.map_or(self.ceiling, |&value| value.min(self.ceiling))
    }
}

/// A rule across parameters, each given by its index in the group.
#[derive(Debug)]
pub enum Rule {
    Needs {
        param: usize,
        other: usize,
    },
    Excludes {
        param: usize,
        other: usize,
    },
    AtLeastOne(&'static [usize]),
    ExactlyOne(&'static [usize]),
    Window {
        start: usize,
        end: usize,
        max_days: Bound,
    },
    Cvss {
        version: usize,
        severity: usize,
        vector: usize,
    },
}
