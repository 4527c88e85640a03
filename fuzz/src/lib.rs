//! The server's parsers, compiled from its sources. They are private there, and instrumenting the
//! whole server takes too long. The modules keep their places, so that `crate::` paths resolve.

// Views are hashed with aws-lc, whose C build would take longer than all the rest.
extern crate self as aws_lc_rs;

/// Stands in for `aws_lc_rs::digest`. No target looks at a hash.
pub mod digest {
    pub const SHA256: () = ();

    pub fn digest((): &(), _: &[u8]) -> [u8; 32] {
        [0; 32]
    }
}

#[path = "../../src/error.rs"]
pub mod error;
#[path = "../../src/operations/lists/pages.rs"]
pub mod pages;
#[path = "../../src/resources/mod.rs"]
pub mod resources;
// A second copy, since `resources` keeps its own private.
#[path = "../../src/resources/shallow.rs"]
pub mod shallow;

pub mod requests;

#[path = "../../src/api"]
pub mod api {
    pub mod json;
    pub mod request;
}
#[path = "../../src/rules"]
pub mod rules {
    pub mod admission;
    pub mod attention;
    pub mod commands;
    pub mod conditions;
    pub mod cron;
    pub mod fleet;
    pub mod hibernation;
    pub mod images;
    pub mod limits;
    pub mod machine_state;
    pub mod machine_tree;
    pub mod metadata;
    pub mod operation;
    pub mod policy;
    pub mod rotation;
    pub mod versions;
    pub mod worker_state;

    pub mod garden {
        pub mod plant;
        pub mod shoot_status_label;
    }

    pub mod kubermatic {
        pub mod lifecycle;
    }

    pub mod maintenance {
        pub mod window;
    }
}

/// Splits an input into one argument per line, which keeps seeds and crashes readable.
pub fn lines<const N: usize>(text: &str) -> [&str; N] {
    let mut lines = text.split('\n');
    std::array::from_fn(|_| lines.next().unwrap_or_default())
}

/// Seconds since 1970. A number out of range becomes the nearest time, so that both ends are tried.
pub fn time(seconds: &str) -> jiff::Timestamp {
    use jiff::Timestamp;
    let seconds: i64 = seconds.parse().unwrap_or(1_900_000_000);
    Timestamp::from_second(seconds.clamp(Timestamp::MIN.as_second(), Timestamp::MAX.as_second())).unwrap()
}
