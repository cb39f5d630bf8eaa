//! The functions of our SQL, each defined in one place.
//!
//! A definition has no defaults: it states every property. The binder, both executors, the
//! generator, the probe and the table in the docs take all they know of a function from it.

pub mod aggregate;
mod portable;
pub mod scalar;
mod signature;
pub mod window;

pub use aggregate::Aggregate;
pub use portable::{Exception, Portable};
pub use scalar::Scalar;
pub use signature::{Argument, Fails, Parameter, Returns, Signature};

/// Definitions are the same only if they are one, and print as their first name.
macro_rules! known_by_name {
    ($definition:ty) => {
        impl PartialEq for $definition {
            fn eq(&self, other: &Self) -> bool {
                std::ptr::eq(self, other)
            }
        }

        impl std::fmt::Debug for $definition {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str(&self.names[0].to_ascii_lowercase())
            }
        }

        impl $definition {
            pub fn is_named(&self, name: &str) -> bool {
                self.names.iter().any(|own| own.eq_ignore_ascii_case(name))
            }
        }
    };
}
use known_by_name;
