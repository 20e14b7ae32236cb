package schemas

// The kinds of Guard.
const (
	GuardExclude = "exclude"
	GuardHash    = "hash"
	GuardWhere   = "where"
)

// Guard is one thing that a tap keeps back from a table: a column's values, their plain form, or some rows.
type Guard struct {
	Kind string `json:"kind"`
	// ID and Name are the column's. A where has a digest of its condition as ID, and no Name.
	ID   string `json:"id,omitempty"`
	Name string `json:"name,omitempty"`
	// Within names the JSON column that also holds the value, as its top-level field Name.
	Within string `json:"within,omitempty"`
	// Erase is the user's word that a target may erase what it stored before it knew the guard. It is
	// not set on a guard that the table inherited, or that was in force before targets erased anything.
	Erase bool `json:"erase,omitempty"`
}
