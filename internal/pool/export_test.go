package pool

const StepObjects = stepObjects
