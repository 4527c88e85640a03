// The words and colours for the kinds of event, in the order of the timeline's lanes.

/** @type {Record<string, { label: string, tone: string }>} */
export const EVENT_KINDS = {
  FORECAST_KIND_WAKE: { label: 'Wake', tone: 'healthy' },
  FORECAST_KIND_HIBERNATE: { label: 'Hibernate', tone: 'sleep' },
  FORECAST_KIND_AUTO_UPGRADE: { label: 'Automatic upgrade', tone: 'progressing' },
  FORECAST_KIND_FORCED_UPGRADE: { label: 'Forced upgrade', tone: 'stale' },
  FORECAST_KIND_BLOCKED_UPGRADE: { label: 'Blocked upgrade', tone: 'unhealthy' },
  FORECAST_KIND_ROTATION: { label: 'Rotation', tone: 'progressing' },
  FORECAST_KIND_CA_EXPIRY: { label: 'CA expiry', tone: 'unhealthy' },
  FORECAST_KIND_SHOOT_EXPIRY: { label: 'Shoot expiry', tone: 'unhealthy' },
  FORECAST_KIND_PROJECT_DELETION: { label: 'Project deletion', tone: 'unhealthy' },
};

/** @param {import('../../api/types.js').ForecastEvent} event */
export function isAverted({ effect }) {
  return effect === 'EDIT_EFFECT_REMOVED';
}
