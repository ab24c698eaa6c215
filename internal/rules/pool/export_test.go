package pool

const Front = front

const StepObjects = stepObjects
