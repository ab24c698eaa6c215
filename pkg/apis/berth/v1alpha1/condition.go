package v1alpha1

// Types of the conditions that the server writes.
const (
	// ConditionScheduled is True on a pod that got its host, and False on one that a refusal failed.
	ConditionScheduled = "Scheduled"
	// ConditionSynced reports the last attempt to reconcile a record, pool or claim, with any error as its message.
	ConditionSynced = "Synced"
	// ConditionGangBroken is True on a delivered record when another pod of its gang could not be delivered.
	ConditionGangBroken = "GangBroken"
	// ConditionStalled is True on a pool, with the reason, while claims wait and it cannot make what they need.
	ConditionStalled = "Stalled"
	// ConditionAssigned is True on a claim that holds a member. When False it says why.
	ConditionAssigned = "Assigned"
	// ConditionReady is True on a claim whose member is Running.
	ConditionReady = "Ready"
	// ConditionInitialized turns True on a claim when its member is first Running after the assignment.
	ConditionInitialized = "Initialized"
)
