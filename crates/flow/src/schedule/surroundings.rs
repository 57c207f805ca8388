//! Notices a new policy and a base that has moved, from the files that git keeps them in.

use std::path::PathBuf;

use git_gate_core::id::Digest;
use git_gate_core::schedule::queue::Surroundings;
use git_gate_core::{Refusal, Result};
use git_gate_repo::files::{self, Version};

use crate::project::Source;
use crate::{Project, Request};

pub(super) struct LiveProject {
    /// The last that could be read.
    pub project: Project,
    pub surroundings: Surroundings,
    versions: Vec<Option<Version>>,
    unreadable: Option<Refusal>,
}

impl LiveProject {
    pub fn new(request: &Request<'_>) -> Result<Self> {
        let (surroundings, versions) = Default::default();
        Ok(Self { project: request.project()?, surroundings, versions, unreadable: None })
    }

    /// Starts no process unless one of those files has changed. An error lasts until one does.
    pub fn refresh(&mut self, request: &Request<'_>) -> Result<()> {
        let versions = Vec::from_iter(self.files().iter().map(|it| files::version(it)));
        if std::mem::replace(&mut self.versions, versions) != self.versions {
            self.unreadable = request.project().map(|it| self.project = it).err();
            let project = &self.project;
            let tips = [project.integration(), project.default_branch.clone()]
                .map(|it| project.tip(&it).ok());
            self.surroundings = Surroundings {
                policy: self.unreadable.is_none().then(|| project.policy.digest.clone()),
                bases: Some(Digest::of_json(&tips)),
            };
        }
        self.unreadable.clone().map_or(Ok(()), Err)
    }

    fn files(&self) -> Vec<PathBuf> {
        let project = &self.project;
        let mut names =
            Vec::from(["config", "packed-refs", "reftable/tables.list"].map(String::from));
        for branch in [project.integration(), project.default_branch.clone()] {
            let remote = project.upstream_remote(&branch).or(project.remote.clone());
            names.extend(
                remote.map(|it| it.tracking_ref(&branch)).into_iter().chain([branch.to_ref()]),
            );
        }
        let file = if let Source::File(path) = &project.source { Some(path.clone()) } else { None };
        names.iter().map(|it| project.repo.common_dir().join(it)).chain(file).collect()
    }
}
