// The API's messages, as far as the page reads them. `proto/espalier/v1/` explains the fields.

/**
 * @typedef {{ stale: boolean, staleSince?: string, simulated: boolean }} Provenance
 * @typedef {{ name: string, stale: boolean, problem: string, staleSince?: string }} Source
 * @typedef {{ namespace: string, name: string, problem: string }} ObjectProblem
 * @typedef {{ verb: string, kind: string, namespace: string, name: string, subresource: string }} Write
 * @typedef {{ reset: boolean, synced: boolean, removed: object[], sources: Source[] }} WatchProgress
 * @typedef {{ nextPageToken: string, totalSize: number }} Page
 * @typedef {Page & { sources: Source[], unreadable: ObjectProblem[], hints?: string[] }} ListPage
 */

/**
 * @typedef {'failing' | 'stuck' | 'unknown' | 'working' | 'ok'} Level
 * @typedef {{ level: Level, cause: string, since?: string }} Attention
 * @typedef {Provenance & {
 *   name: string, provider: string, version: string, createTime?: string, attention: Attention,
 * }} Row
 * @typedef {Row & {
 *   namespace: string, seed: string, region: string, health: string, state: string, hibernationEnabled: boolean,
 *   lastOperation?: { type: string, state: string, progress: number }, pendingOperation: string,
 *   machines?: { desired: number, ready: number, failing: number, updated: number, current: number },
 *   labels: Record<string, string>, deleting: boolean, lastMaintenanceState: string,
 * }} Shoot
 * @typedef {Row & {
 *   seed: string, humanReadableName: string, phase: string, overallHealth: string, paused: boolean,
 *   initialized: boolean, project: string, owner: string,
 * }} Cluster
 * @typedef {Row & {
 *   region: string, gardenerVersion: string, health: string, shoots: number, capacity?: number, connected: boolean,
 * }} Seed
 */

/**
 * @typedef {{ name: string, count: number }} Count
 * @typedef {{ name: string, shoots: number, clusters: number, capacity?: number, stale: boolean }} SeedSummary
 * @typedef {{
 *   shoots: number, unscheduled: number, seeds: SeedSummary[], versions: Count[], states: Count[],
 *   attention: Count[], clusters: number, clusterAttention: Count[], partial: boolean, simulated: boolean,
 *   readOnly: boolean,
 * }} Summary
 */

/**
 * @typedef {{
 *   kind: string, name: string, count: number, health: string, summary: string, message: string, children: TreeNode[],
 *   codes: string[], since?: string,
 * }} TreeNode
 * @typedef {{
 *   attention: Attention, rootCause?: TreeNode, tree: TreeNode, next: ForecastEvent[], simulated: boolean,
 * }} Description
 */

/**
 * @typedef {{
 *   time: string, kind: string, namespace: string, name: string, cause: string, target: string, from: string,
 *   to: string, effect: string, simulated: boolean, objectKind: string,
 * }} ForecastEvent
 * @typedef {Page & {
 *   events: ForecastEvent[], sources: Source[], until: string, gaps: ObjectProblem[], hints: string[],
 * }} Forecast
 */

/**
 * @typedef {{ path: string, before?: string, after?: string }} FieldDifference
 * @typedef {Write & {
 *   controller: string, seed: string, since: string, differences: FieldDifference[], omittedDifferenceCount: number,
 * }} ShadowWrite
 * @typedef {Page & { writes: ShadowWrite[], controllers: string[], pending: number }} ShadowPage
 */

/**
 * @typedef {{ changed: boolean, writes?: Write[], warnings?: string[], simulated: boolean }} ActionResult
 * @typedef {ActionResult & {
 *   sizeBytes: number, limitBytes: number, secretCount: number, extensionCount: number, machineCount: number,
 *   warnings: string[], id: string, kept: boolean, historyError: string,
 * }} BackupResult
 * @typedef {{
 *   changes: { target: string, from: string, to: string }[], failures: { target: string, message: string }[],
 *   warnings: string[], adjustments: string[], tasks: string[], planId: string,
 * }} MaintenancePreview
 * @typedef {{ operation: string, effects: string[] }} RotationResult
 */

/**
 * @typedef {{ sizeBytes: number, largestEntries: SavedEntry[], oldFormat: boolean }} BackupOutline
 * @typedef {{ name: string, sizeBytes: number }} SavedEntry
 * @typedef {{
 *   namespace: string, name: string, seed: string, freshness: string, reason: string, saveTime?: string,
 *   saved?: BackupOutline, live?: BackupOutline, limitBytes: number, unsavedMachineCount?: number,
 *   unsavedMachines: string[], lostKeys: string[], canMigrate?: boolean, obstacles: string[], gaps: string[],
 *   restoredId: string, simulated: boolean,
 * }} Readiness
 * @typedef {{
 *   name: string, seed: string, freshness: string, reason: string, saveTime?: string, simulated: boolean,
 * }} ClusterReadiness
 * @typedef {ListPage & {
 *   shoots: Readiness[], counts: Record<string, number>, clusters: ClusterReadiness[],
 *   clusterCounts: Record<string, number>,
 * }} ReadinessPage
 * @typedef {{
 *   id: string, createTime: string, sizeBytes: number, grade: string, keySet: string, problem: string,
 * }} BackupVersion
 * @typedef {Page & { backups: BackupVersion[], simulated: boolean }} HistoryPage
 * @typedef {{
 *   id: string, good: boolean, flaws: { entry: string, problem: string }[], signature: string, authorityCount: number,
 *   referenceCount: number, machineCount: number, simulated: boolean,
 * }} Verification
 * @typedef {{ changes: { entry: string, change: string, fields: string[] }[] }} BackupDifference
 */

/**
 * @typedef {{ kind: string, namespace: string, name: string, seed?: string }} ClusterReference
 * @typedef {{ name: string, value: string, fleetCount: number }} CommonTrait
 * @typedef {Attention & {
 *   id: string, count: number, clusters: ClusterReference[], common: CommonTrait[], simulated: boolean,
 * }} Problem
 * @typedef {ListPage & { problems: Problem[], checked: number, affected: number }} ProblemPage
 */

/**
 * @typedef {{ time: string, source: string, message: string, warning: boolean, actor: string }} TimelineEntry
 * @typedef {{ source: string, since?: string, note: string, missing: boolean }} TimelineCoverage
 * @typedef {{ entries: TimelineEntry[], coverage: TimelineCoverage[], simulated: boolean }} Timeline
 */

/**
 * @typedef {{
 *   kind: string, namespace: string, shoot: string, name: string, seed: string, version: string,
 *   controlPlaneVersion: string, image: string, imageVersion: string, machineType: string, minimum: number,
 *   maximum: number, project: string, owner: string, purpose: string, versionStage: string, imageStage: string,
 *   expireTime?: string, hibernated: boolean, simulated: boolean,
 * }} Pool
 * @typedef {ListPage & { pools: Pool[] }} PoolPage
 */

/**
 * @typedef {{ number: number, size: number, startTime?: string, endTime?: string }} RolloutWave
 * @typedef {ClusterReference & { wave: number, state: string, message: string, startTime?: string }} RolloutCluster
 * @typedef {{
 *   name: string, state: string, message: string, change: string, selection: string, creator: string,
 *   createTime?: string, wave: number, waves: RolloutWave[], clusters: RolloutCluster[],
 *   counts: Record<string, number>, waveCount: number, soak: string, maxFailures: number, ignoreWindows: boolean,
 *   warnings: string[], simulated: boolean,
 * }} Rollout
 * @typedef {Page & { rollouts: Rollout[] }} RolloutPage
 */

export {};
