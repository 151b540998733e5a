package catalog

import (
	"github.com/frond-id/frond/problem"
	"github.com/frond-id/frond/service/tag"
)

// Added makes a tag that was just added work on this node at once.
func (c *Catalog) Added(name string) {
	// An entry of this name is left from a tag that was removed elsewhere.
	c.inUse.Delete(name)
	c.loads.Forget(name)
	c.index.add(name)
}

// Changed makes this node follow a change to a tag at once.
func (c *Catalog) Changed(t tag.Tag) {
	if e, inUse := c.inUse.Load(t.Name); inUse && t.Kind == e.tag.Load().Kind {
		e.follow(t)
	}
}

// Removed stops a tag on this node at once.
func (c *Catalog) Removed(name string) {
	if e, inUse := c.inUse.Load(name); inUse {
		c.retire(e, problem.UnknownTagNamed(name))
	}
}
