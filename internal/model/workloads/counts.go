package workloads

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/utils/lru"
	"k8s.io/utils/ptr"

	"github.com/plimsoll-io/plimsoll/internal/model/text"
	plimsoll "github.com/plimsoll-io/plimsoll/pkg/apis/plimsoll/v1alpha1"
)

// Counts says where an object keeps its counts. It is a role's counts, parsed.
type Counts struct {
	// Above leads to the list or map under the wildcard, and Below from one of its entries to the
	// count. Without a wildcard, Above is empty and Below is the whole path.
	Above, Below []string
	List         bool
	key          string
	fallback     int32
}

var (
	countsPath = regexp.MustCompile(`^(?:((?:\.[\w-]+)+)(\[\*\]|\.\*))?((?:\.[\w-]+)+)$`)
	errPath    = errors.New("must be field names under .spec with at most one wildcard, as in .spec.replicas, .spec.nodeSets[*].count or .spec.roleGroups.*.replicas")
)

// parsedCounts makes roles that say the same share one Counts, and so the entries that a workload remembers.
var parsedCounts = lru.New(1000)

// ParseCounts parses a role's counts. The result must not be changed.
func ParseCounts(spec *plimsoll.Counts) (*Counts, error) {
	type declared struct {
		path, key string
		fallback  int32
	}
	source := declared{spec.Path, cmp.Or(spec.Key, "name"), ptr.Deref(spec.Default, 1)}
	if known, ok := parsedCounts.Get(source); ok {
		return known.(*Counts), nil
	}
	parts := countsPath.FindStringSubmatch(spec.Path)
	if parts == nil || !strings.HasPrefix(spec.Path, ".spec.") {
		return nil, errPath
	}
	c := &Counts{Below: Path(parts[3]), List: parts[2] == "[*]", key: source.key, fallback: source.fallback}
	if parts[1] != "" {
		c.Above = Path(parts[1])
	}
	parsedCounts.Add(source, c)
	return c, nil
}

// Entry is where one count lies in one version of an object.
type Entry struct {
	Counts *Counts
	// Key tells the entries apart, and Index is the place of one in a list.
	Key   string
	Index int
	// Replicas is the count, or the default while the field is absent.
	Replicas int32
	Absent   bool
	// Problem, if not empty, says why the count or the key cannot be used.
	Problem string
}

// Entries lists the counts in an object, in the order of its list or of their keys.
func (c *Counts) Entries(object map[string]any) (entries []Entry) {
	add := func(e Entry) {
		holder := e.In(object)
		if holder == nil {
			return
		}
		switch n := holder[c.Below[len(c.Below)-1]].(type) {
		case nil:
			e.Replicas, e.Absent = c.fallback, true
		case int64:
			if e.Replicas = int32(min(max(n, 0), math.MaxInt32)); int64(e.Replicas) != n {
				e.Problem = fmt.Sprintf("%s is not from 0 to %d", e, math.MaxInt32)
			}
		default:
			e.Problem = e.String() + " is not an integer"
		}
		entries = append(entries, e)
	}
	container, _, _ := unstructured.NestedFieldNoCopy(object, c.Above...)
	items, _ := container.([]any)
	byKey, _ := container.(map[string]any)
	switch {
	case len(c.Above) == 0:
		add(Entry{Counts: c})
	case c.List:
		seen := map[string]bool{}
		for i, item := range items {
			e := Entry{Counts: c, Index: i, Key: c.keyOf(item)}
			if e.Key == "" || seen[e.Key] {
				e.Key, e.Problem = fmt.Sprintf("[%d]", i), fmt.Sprintf("%s[%d].%s is missing or repeated", strings.Join(c.Above, "."), i, c.key)
			}
			seen[e.Key] = true
			add(e)
		}
	default:
		for _, key := range slices.Sorted(maps.Keys(byKey)) {
			add(Entry{Counts: c, Key: key})
		}
	}
	return entries
}

func (c *Counts) keyOf(item any) string {
	fields, _ := item.(map[string]any)
	switch key := fields[c.key].(type) {
	case string:
		return key
	case int64:
		return strconv.FormatInt(key, 10)
	}
	return ""
}

// item returns the entry's part of the list or map, or else the whole object. It is nil if that is absent.
func (e Entry) item(object map[string]any) (item map[string]any) {
	if len(e.Counts.Above) == 0 {
		return object
	}
	switch container, _, _ := unstructured.NestedFieldNoCopy(object, e.Counts.Above...); container := container.(type) {
	case []any:
		if e.Counts.List && e.Index < len(container) {
			item, _ = container[e.Index].(map[string]any)
		}
	case map[string]any:
		item, _ = container[e.Key].(map[string]any)
	}
	return item
}

// In returns the object that holds the entry's field, or nil if that is absent.
func (e Entry) In(object map[string]any) map[string]any {
	holder, _, _ := unstructured.NestedFieldNoCopy(e.item(object), e.Counts.Below[:len(e.Counts.Below)-1]...)
	fields, _ := holder.(map[string]any)
	return fields
}

// Set gives the entry a count in an object that has the entry.
func (e Entry) Set(object map[string]any, replicas int32) {
	e.In(object)[e.Counts.Below[len(e.Counts.Below)-1]] = int64(replicas)
}

// Segments is the entry's path, with its index or key in place of the wildcard.
func (e Entry) Segments() []string {
	switch c := e.Counts; {
	case len(c.Above) == 0:
		return c.Below
	case c.List:
		return slices.Concat(c.Above, []string{strconv.Itoa(e.Index)}, c.Below)
	default:
		return slices.Concat(c.Above, []string{e.Key}, c.Below)
	}
}

// String is the entry's path, such as spec.nodeSets[1].count.
func (e Entry) String() string {
	if c := e.Counts; c.List {
		return fmt.Sprintf("%s[%d].%s", strings.Join(c.Above, "."), e.Index, strings.Join(c.Below, "."))
	}
	return text.Truncate(text.Line(strings.Join(e.Segments(), ".")), 600)
}

// Patch is a JSON patch that gives the entry a count, and fails unless the object has a version.
// So it cannot reach another entry of a list that has been reordered.
func (e Entry) Patch(resourceVersion string, replicas int32) []byte {
	var pointer strings.Builder
	for _, segment := range e.Segments() {
		pointer.WriteString("/" + strings.NewReplacer("~", "~0", "/", "~1").Replace(segment))
	}
	quoted, _ := json.Marshal(pointer.String()) // a string always can be
	return fmt.Appendf(nil, `[{"op":"replace","path":"/metadata/resourceVersion","value":%q},{"op":"add","path":%s,"value":%d}]`, resourceVersion, quoted, replicas)
}
