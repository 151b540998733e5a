package sqlstore

const (
	erDuplicate   = faultDuplicate
	erLockTimeout = faultLocked
)

func is(err error, f fault) bool { return faultOf(err) == f }
