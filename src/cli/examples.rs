//! The examples in each command's `--help`. The names of Shoots and Clusters are the sandbox's.

pub const DEV: &str = "\
Examples:
  # Start the sandbox, or go on with the one that was stopped
  espalier dev

  # Let Pods run in the Shoots that you create
  espalier dev --real-nodes

  # Start afresh on another port
  espalier dev --reset --listen 127.0.0.1:9090";

pub const SERVE: &str = "\
Examples:
  # Look at a landscape without being able to change it
  espalier serve --read-only --kubeconfig garden.yaml --seed eu-1=eu-1.yaml

  # Report what the garden's controllers would write
  espalier serve --read-only --kubeconfig garden.yaml --shadow garden

  # Back up the Shoots of one seed
  espalier serve --kubeconfig garden.yaml --seed eu-1=eu-1.yaml --controllers shoot-state";

pub const GET: &str = "\
Examples:
  # List the Shoots that need a person, the most urgent first
  espalier get shoots -A --attention failing,stuck --sort-by attention

  # List the Shoots on an old version of Kubernetes
  espalier get shoots -A --kubernetes-version '<1.34.3'

  # Follow KKP's Clusters as they change
  espalier get clusters --watch";

pub const PROBLEMS: &str = "\
Examples:
  # Find out what is wrong across the fleet, and what the clusters with each problem have in common
  espalier problems

  # Show only what is failing on one seed
  espalier problems --seed local --attention failing";

pub const DESCRIBE: &str = "\
Examples:
  # Find out why the Shoot named failing needs attention
  espalier describe failing

  # Find out what a KKP Cluster waits for
  espalier describe cluster nursery";

pub const TIMELINE: &str = "\
Examples:
  # Find out what has led up to a Shoot's failure
  espalier timeline failing

  # Show what has happened to a KKP Cluster
  espalier timeline cluster nursery";

pub const FORECAST: &str = "\
Examples:
  # Show what is due in the next 30 days
  espalier forecast -A --until 30d

  # Show what would change if Kubernetes 1.34.3 expired in 60 days
  espalier forecast -A --expire 1.34.3 --at 60d";

pub const SUMMARY: &str = "\
Examples:
  # Count the Shoots of one project
  espalier summary -n garden-local";

pub const POOLS: &str = "\
Examples:
  # Find out who runs an old version of Kubernetes
  espalier pools --kubernetes-version '<1.34.3'

  # Save the pools with an expired version for a spreadsheet
  espalier pools --expired -o csv > expired.csv";

pub const METRICS: &str = "\
Examples:
  # See which Shoots the metrics know
  espalier metrics | grep garden_shoot_info";

pub const ROLLOUT_CREATE: &str = "\
Examples:
  # See the waves of an upgrade and the clusters that it would skip, and then start it
  espalier rollout create patch-day --all --from 1.34 --kubernetes-version 1.34.3 --dry-run
  espalier rollout create patch-day --all --from 1.34 --kubernetes-version 1.34.3

  # Replace a bad image now, also where it has done harm already
  espalier rollout create fix -l team=a --image gardenlinux --from 1877.2 --image-version 1877.3 \\
    --wave-sizes 1,10 --soak 30m --ignore-windows --include-unhealthy";

pub const ROLLOUT_LIST: &str = "\
Examples:
  # See how far each rollout has come
  espalier rollout list";

pub const ROLLOUT_STATUS: &str = "\
Examples:
  # Show the waves, and the state of each cluster
  espalier rollout status patch-day

  # Wait for up to 8 hours, and fail unless the rollout succeeds
  espalier rollout status patch-day --wait --timeout 8h";

pub const ROLLOUT_PAUSE: &str = "\
Examples:
  # Change no further cluster for now
  espalier rollout pause patch-day";

pub const ROLLOUT_RESUME: &str = "\
Examples:
  # Give the clusters that have halted a rollout another try
  espalier rollout resume patch-day

  # Go on without one Shoot
  espalier rollout resume patch-day --skip garden-local/failing";

pub const ROLLOUT_CANCEL: &str = "\
Examples:
  # End a rollout, and leave each cluster as it is now
  espalier rollout cancel patch-day";

pub const BACKUP: &str = "\
Examples:
  # Back a Shoot up now
  espalier backup healthy

  # See what a backup would write
  espalier backup healthy --dry-run

  # Back up all Shoots of one team
  espalier backup -A -l team=a --yes";

pub const BACKUPS_LIST: &str = "\
Examples:
  # List the versions of a Shoot, the newest first
  espalier backups list healthy";

pub const BACKUPS_DESCRIBE: &str = "\
Examples:
  # Show what the ShootState in the garden holds
  espalier backups describe healthy shootstate";

pub const BACKUPS_DIFF: &str = "\
Examples:
  # Show what has changed on the seed since the newest version
  espalier backups diff healthy latest seed";

pub const BACKUPS_VERIFY: &str = "\
Examples:
  # Check the newest version
  espalier backups verify healthy latest";

pub const BACKUPS_RESTORE: &str = "\
Examples:
  # Read the warnings first, and then restore the newest version
  espalier backups restore healthy latest --dry-run
  espalier backups restore healthy latest";

pub const BACKUPS_READINESS: &str = "\
Examples:
  # List the Shoots whose backup is overdue
  espalier backups readiness -A --freshness overdue

  # Show which Shoots could move to another seed
  espalier backups readiness --target-seed local-2

  # Show how old the last backup of a KKP Cluster's etcd is
  espalier backups readiness cluster/nursery";

pub const HIBERNATE: &str = "\
Examples:
  # Hibernate a Shoot, and wait until it sleeps
  espalier hibernate mine --wait

  # See which Shoots a selector means, and then hibernate them
  espalier hibernate -l team=a --dry-run
  espalier hibernate -l team=a --yes";

pub const WAKE: &str = "\
Examples:
  # Wake a Shoot, and wait for it for up to 10 minutes
  espalier wake mine --wait --timeout 10m

  # Wake all Shoots of one team
  espalier wake -l team=a --yes";

pub const MAINTAIN: &str = "\
Examples:
  # See what the maintenance would do, and then run it
  espalier preview maintenance large
  espalier maintain large --wait

  # Maintain all Shoots of one team at once. A rollout would do it in waves
  espalier maintain -l team=a --yes";

pub const RETRY: &str = "\
Examples:
  # Retry a Shoot whose last operation is in the state Failed
  espalier retry mine --wait

  # Retry the Shoots of one team, in every namespace
  espalier retry -A -l team=a --yes";

pub const ROTATE_STATUS: &str = "\
Examples:
  # Find out whether a rotation is ready to be completed
  espalier rotate status mine";

pub const ROTATE_START: &str = "\
Examples:
  # See what a rotation of all credentials does, and then start it
  espalier rotate start mine --dry-run
  espalier rotate start mine --wait

  # Replace only the key that Secrets are encrypted with
  espalier rotate start mine --only etcd-encryption-key";

pub const ROTATE_WORKERS: &str = "\
Examples:
  # Start a rotation now, and replace the machines later
  espalier rotate start mine --keep-workers --wait
  espalier rotate workers mine --pools pool --wait";

pub const ROTATE_COMPLETE: &str = "\
Examples:
  # Revoke the old credentials, once every client has new ones
  espalier rotate complete mine --wait";

pub const MOVE: &str = "\
Examples:
  # See which seeds can take a Shoot, and why the others cannot
  espalier move mine --dry-run

  # Move it, and wait until it runs there
  espalier move mine --to local-2 --wait";

pub const DRAIN: &str = "\
Examples:
  # See where the Shoots of a seed would go
  espalier drain local-2 --dry-run

  # Move them now, five at a time after the first
  espalier drain local-2 --wave-sizes 1,5 --ignore-windows
  espalier rollout status drain-local-2 --wait";

pub const RECOVER: &str = "\
Examples:
  # Read what would be lost, and then recover
  espalier recover mine --dry-run
  espalier recover mine --wait";

pub const KUBECONFIG: &str = "\
Examples:
  # Write a kubeconfig that lasts for a working day
  espalier kubeconfig mine --expiration 8h > mine.yaml";

pub const PREVIEW: &str = "\
Examples:
  # Show which versions the next maintenance would update
  espalier preview maintenance large

  # Show when a Shoot next sleeps or wakes
  espalier preview hibernation empty";

pub const MCM_EXPLAIN: &str = "\
Examples:
  # Find out why a Shoot's machine-controller-manager is stopped
  espalier mcm explain restoring";

pub const MCM_DEPLOY: &str = "\
Examples:
  # See which fields would change, and then deploy
  espalier mcm deploy healthy --dry-run
  espalier mcm deploy healthy --wait";

pub const MCM_SCALE_TO_ZERO: &str = "\
Examples:
  # Stop a Shoot's machine-controller-manager
  espalier mcm scale-to-zero healthy";

pub const MCM_DESTROY: &str = "\
Examples:
  # Remove the machine-controller-manager of a Shoot that has no machines
  espalier mcm destroy hibernated --wait";

pub const CALL: &str = "\
Examples:
  # Get a KKP Cluster
  espalier call GetCluster '{name: nursery}'

  # Look up the image that Espalier would deploy
  espalier call ResolveImage '{name: machine-controller-manager}'";

pub const COMPLETIONS: &str = "\
Examples:
  # Install the completions for bash
  espalier completions bash > ~/.local/share/bash-completion/completions/espalier";

pub const CRDS: &str = "\
Examples:
  # Install the CRDs in a cluster for trying Espalier out
  espalier crds | kubectl create -f -

  # Install the kind Rollout and its admission policy in a real garden
  espalier crds --rollouts | kubectl apply -f -";

pub const OPENAPI: &str = "\
Examples:
  # Save the document, to generate a client from it
  espalier openapi > espalier.json";
