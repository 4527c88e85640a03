//! Signs, compresses and encrypts a document, so that `age` and `gunzip` open it. These types have no `Debug`.

use std::{
    collections::BTreeSet,
    io::{self, Read, Write},
};

use age::{DecryptError, Decryptor, Encryptor, IdentityFile, pq, x25519};
use aws_lc_rs::signature::{ED25519, Ed25519KeyPair, KeyPair, UnparsedPublicKey};
use base64::{Engine, prelude::BASE64_STANDARD};
use flate2::{Compression, read::GzDecoder, write::GzEncoder};
use serde::{Deserialize, Serialize};
use tower::BoxError;

/// What comes before an Ed25519 key in the DER of a `PUBLIC KEY`.
const PUBLIC_KEY_PREFIX: &[u8] = b"\x30\x2a\x30\x05\x06\x03\x2b\x65\x70\x03\x21\x00";

/// The keys with which documents are sealed and opened.
#[derive(Default)]
pub struct Keyring {
    recipients: Vec<Box<dyn age::Recipient + Send + Sync>>,
    /// The recipients and the signer, as text.
    public_keys: BTreeSet<String>,
    identities: Vec<Box<dyn age::Identity + Send + Sync>>,
    signer: Option<Ed25519KeyPair>,
    trusted: Vec<Vec<u8>>,
}

/// What a check of a document's signature has found.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Signature {
    Valid,
    /// There is no key to check it with, so none is asked for.
    Unchecked,
    Missing,
    /// No trusted key made it for this document.
    Invalid,
}

/// Why a sealed document cannot be opened.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unsealable {
    NoIdentity,
    WrongKey,
    Damaged,
    TooLarge,
}

/// The second line of a signed document.
#[derive(Default, Serialize, Deserialize)]
struct SignatureLine {
    /// In base64.
    ed25519: String,
}

/// No error here quotes its input, which may be a private key.
impl Keyring {
    /// Adds a public key of age to which documents are encrypted.
    #[allow(deprecated, reason = "the age of most distributions knows only X25519")]
    pub fn add_recipient(&mut self, text: &str) -> Result<(), &'static str> {
        self.recipients.push(match (text.parse::<x25519::Recipient>(), text.parse::<pq::Recipient>()) {
            (Ok(recipient), _) => Box::new(recipient),
            (_, Ok(recipient)) => Box::new(recipient),
            _ => return Err("it must be a public key of age, which starts with age1"),
        });
        self.public_keys.insert(text.to_lowercase());
        self.seal("").map(drop).map_err(|_| "post-quantum recipients and others cannot be mixed")
    }

    /// Adds the private keys in a file that `age-keygen` wrote.
    pub fn add_identities(&mut self, text: &str) -> Result<(), BoxError> {
        let identities =
            IdentityFile::from_buffer(text.trim_start_matches('\u{feff}').as_bytes())?.into_identities()?;
        if identities.is_empty() {
            return Err("it holds no key; make one with age-keygen".into());
        }
        self.identities.extend(identities);
        Ok(())
    }

    /// Sets the Ed25519 key that signs new documents. Its signatures are trusted too.
    pub fn sign_with(&mut self, pem: &str) -> Result<(), &'static str> {
        let signer = pem::parse(pem).ok().and_then(|pem| Ed25519KeyPair::from_pkcs8(pem.contents()).ok());
        let signer = signer.ok_or("it must be a private key in PEM, from `openssl genpkey -algorithm ed25519`")?;
        self.trusted.push(signer.public_key().as_ref().to_vec());
        self.public_keys.insert(hex::encode(signer.public_key()));
        self.signer = Some(signer);
        Ok(())
    }

    /// Adds public Ed25519 keys whose signatures are trusted.
    pub fn trust(&mut self, pem: &str) -> Result<(), &'static str> {
        const EXPECTED: &str = "it must hold public Ed25519 keys in PEM, from `openssl pkey -pubout`";
        for block in pem::parse_many(pem).ok().filter(|blocks| !blocks.is_empty()).ok_or(EXPECTED)? {
            self.trusted.push(block.contents().strip_prefix(PUBLIC_KEY_PREFIX).ok_or(EXPECTED)?.to_vec());
        }
        Ok(())
    }

    /// Signs, compresses and encrypts `document`, which is one line. Its signature becomes a second one.
    pub fn seal(&self, document: &str) -> Result<Vec<u8>, BoxError> {
        let recipients = self.recipients.iter().map(|recipient| &**recipient as &dyn age::Recipient);
        let encrypted = Encryptor::with_recipients(recipients)?.wrap_output(Vec::new())?;
        let mut lines = GzEncoder::new(encrypted, Compression::default());
        writeln!(lines, "{document}")?;
        if let Some(signer) = &self.signer {
            let signature = SignatureLine { ed25519: BASE64_STANDARD.encode(signer.sign(document.as_bytes())) };
            writeln!(lines, "{}", serde_json::to_string(&signature)?)?;
        }
        Ok(lines.finish()?.finish()?)
    }

    /// Decrypts and unpacks a document of at most `max_bytes`, and checks its signature.
    pub fn open(&self, sealed: &[u8], max_bytes: u32) -> Result<(String, Signature), Unsealable> {
        if self.identities.is_empty() {
            return Err(Unsealable::NoIdentity);
        }
        let identities = self.identities.iter().map(|identity| &**identity as &dyn age::Identity);
        let decrypted = Decryptor::new(sealed).and_then(|it| it.decrypt(identities)).map_err(|error| match error {
            DecryptError::NoMatchingKeys => Unsealable::WrongKey,
            _ => Unsealable::Damaged,
        })?;
        let mut lines = GzDecoder::new(decrypted).take(max_bytes.into());
        let text = io::read_to_string(&mut lines);
        if lines.limit() == 0 {
            return Err(Unsealable::TooLarge);
        }
        let text = text.map_err(|_| Unsealable::Damaged)?;
        let (document, signature) = text.split_once('\n').ok_or(Unsealable::Damaged)?;
        Ok((document.to_owned(), self.check_signature(document, signature)))
    }

    /// The recipients and the signer as one text, which is equal for keyrings that seal alike.
    pub fn public_keys(&self) -> String {
        self.public_keys.iter().map(String::as_str).collect()
    }

    /// Whether it has the private key of one of its recipients.
    pub fn opens_its_own(&self) -> bool {
        self.seal("").is_ok_and(|sealed| self.open(&sealed, u32::MAX).is_ok())
    }

    fn check_signature(&self, document: &str, line: &str) -> Signature {
        let signed: SignatureLine = serde_json::from_str(line).unwrap_or_default();
        let signature = BASE64_STANDARD.decode(signed.ed25519).unwrap_or_default();
        let has_made_it = |key| UnparsedPublicKey::new(&ED25519, key).verify(document.as_bytes(), &signature).is_ok();
        match line {
            _ if self.trusted.is_empty() => Signature::Unchecked,
            "" => Signature::Missing,
            _ if self.trusted.iter().any(has_made_it) => Signature::Valid,
            _ => Signature::Invalid,
        }
    }
}

/// A new identity file, and its recipient.
#[allow(deprecated, reason = "the age of most distributions knows only X25519")]
pub fn generate_identity() -> (String, String) {
    use age::secrecy::ExposeSecret;
    let identity = x25519::Identity::generate();
    (format!("{}\n", identity.to_string().expose_secret()), identity.to_public().to_string())
}

/// The recipient of the first key in a file that [`generate_identity`] made.
#[allow(deprecated, reason = "the age of most distributions knows only X25519")]
pub fn recipient_in(identities: &str) -> Option<String> {
    let identity = identities.lines().find_map(|line| line.trim().parse::<x25519::Identity>().ok())?;
    Some(identity.to_public().to_string())
}

#[cfg(test)]
mod tests {
    use aws_lc_rs::rand::SystemRandom;
    use proptest::prelude::*;

    use super::*;
    use crate::testing::seeded;

    fn keyring(edit: impl Fn(&str) -> String) -> Keyring {
        let ((identity, recipient), mut keyring) = (generate_identity(), Keyring::default());
        keyring.add_recipient(&recipient).unwrap();
        keyring.add_identities(&edit(&identity)).unwrap();
        let key = Ed25519KeyPair::generate_pkcs8v1(&SystemRandom::new()).unwrap();
        keyring.sign_with(&edit(&pem::encode(&pem::Pem::new("PRIVATE KEY", key.as_ref())).replace('\r', ""))).unwrap();
        keyring
    }

    #[test]
    fn key_files_read_the_same_however_they_were_saved() {
        let edits: [fn(&str) -> String; 4] = [
            |it| it.replace('\n', "\r\n"),
            |it| format!("\u{feff}{it}"),
            |it| format!("# ours\n\n{it}"),
            |it| it.trim().into(),
        ];
        for keyring in edits.map(keyring) {
            assert_eq!(keyring.open(&keyring.seal("{}").unwrap(), 1000), Ok(("{}".into(), Signature::Valid)));
        }
    }

    #[test]
    fn each_way_to_fail_is_told_apart() {
        let (mut ours, mut theirs) = (keyring(str::to_owned), keyring(str::to_owned));
        let sealed = ours.seal(&"a".repeat(2000)).unwrap();
        assert_eq!(ours.open(&sealed, 1000), Err(Unsealable::TooLarge));
        assert_eq!(theirs.open(&sealed, 9000), Err(Unsealable::WrongKey));
        assert_eq!(Keyring::default().open(&sealed, 9000), Err(Unsealable::NoIdentity));

        // Anyone can encrypt to us.
        theirs.recipients = std::mem::take(&mut ours.recipients);
        assert_eq!(ours.open(&theirs.seal("{}").unwrap(), 1000).unwrap().1, Signature::Invalid);
        theirs.signer = None;
        assert_eq!(ours.open(&theirs.seal("{}").unwrap(), 1000).unwrap().1, Signature::Missing);
        assert!(theirs.add_recipient(&pq::Identity::generate().to_public().to_string()).unwrap_err().contains("mixed"));
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn nothing_that_is_cut_or_altered_opens(place: prop::sample::Index, flip in 1..=255_u8) {
            static SEALED: std::sync::LazyLock<(Keyring, Vec<u8>)> = std::sync::LazyLock::new(|| {
                let keyring = keyring(str::to_owned);
                let sealed = keyring.seal("{}").unwrap();
                (keyring, sealed)
            });
            let (keyring, mut sealed) = (&SEALED.0, SEALED.1.clone());
            let place = place.index(sealed.len());
            prop_assert!(keyring.open(&sealed[..place], 1000).is_err());
            sealed[place] ^= flip;
            prop_assert!(keyring.open(&sealed, 1000).is_err());
        }
    }
}
