package watch

const ConfigsMaxAge, DisksMaxAge = configsMaxAge, disksMaxAge
