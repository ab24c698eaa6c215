package record

const GangBytes = gangBytes
