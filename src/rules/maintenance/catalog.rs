//! A profile's offer with its versions and constraints parsed once, for all the pools and Shoots that use it.

use std::{collections::HashMap, sync::Arc};

use crate::{
    error::{Error, Result},
    resources::gardener::cloud_profile::{Image, Offer, Release},
    rules::versions::{self, Constraint, Version},
};

/// Each pool is checked against each term, so this bounds the memory and the work that a profile can cause.
const MAX_TERMS: usize = 250_000;

/// What a profile offers, ready to plan with.
#[derive(Debug)]
pub struct Catalog {
    pub offer: Offer,
    /// In the order of the offer's versions of Kubernetes, and of each of its images.
    kubernetes: Vec<Parsed>,
    images: Vec<Vec<Parsed>>,
    size: usize,
}

/// The parts of a [`Release`] that have a syntax.
#[derive(Debug)]
pub struct Parsed {
    /// `None` if it cannot be read.
    pub version: Option<Version>,
    pub kubelets: Kubelets,
}

/// The kubelets that an image's version allows.
#[derive(Clone, Debug)]
pub enum Kubelets {
    Any,
    Within(Arc<Constraint>),
    Unreadable,
}

/// One version on offer.
pub type Listing<'a> = (&'a Release, &'a Parsed);

impl Catalog {
    /// Parses the offer. It fails if that is too much to work through.
    pub fn new(offer: Offer) -> Result<Self> {
        let mut parser = Parser::default();
        let kubernetes = parser.parse_all(&offer.kubernetes.versions)?;
        let images =
            offer.machine_images.iter().map(|image| parser.parse_all(&image.versions)).collect::<Result<_>>()?;
        let size = parser.releases + parser.terms;
        Ok(Self { offer, kubernetes, images, size })
    }

    /// How many versions and terms a pool is checked against at most.
    pub fn size(&self) -> usize {
        self.size
    }

    /// The versions of Kubernetes.
    pub fn kubernetes(&self) -> impl Iterator<Item = Listing<'_>> {
        self.offer.kubernetes.versions.iter().zip(&self.kubernetes)
    }

    /// The image of this name, in any case, with its versions.
    pub fn image(&self, name: &str) -> Option<(&Image, impl Iterator<Item = Listing<'_>>)> {
        let mut images = self.offer.machine_images.iter().zip(&self.images);
        let (image, parsed) = images.find(|(image, _)| image.name.eq_ignore_ascii_case(name))?;
        Some((image, image.versions.iter().zip(parsed)))
    }
}

#[derive(Default)]
struct Parser<'a> {
    /// By their text, since most versions share one.
    constraints: HashMap<&'a str, Kubelets>,
    releases: usize,
    terms: usize,
}

impl<'a> Parser<'a> {
    fn parse_all(&mut self, releases: &'a [Release]) -> Result<Vec<Parsed>> {
        releases.iter().map(|release| self.parse(release)).collect()
    }

    fn parse(&mut self, release: &'a Release) -> Result<Parsed> {
        let read = |text: &str| text.parse().map_or(Kubelets::Unreadable, |it| Kubelets::Within(Arc::new(it)));
        let kubelets = match release.kubelet_version_constraint.as_deref() {
            Some(text) => self.constraints.entry(text).or_insert_with(|| read(text)).clone(),
            None => Kubelets::Any,
        };
        self.releases += 1;
        if let Kubelets::Within(constraint) = &kubelets {
            self.terms += constraint.term_count();
        }
        if self.terms > MAX_TERMS {
            let problem = format!("must have at most {MAX_TERMS} terms in their kubeletVersionConstraints");
            return Err(Error::invalid("spec.machineImages", problem));
        }
        Ok(Parsed { version: versions::parse(&release.version), kubelets })
    }
}
