package settings

import (
	"maps"
	"slices"
)

// rejoinDots undoes what Meltano does to an object whose keys are the user's own:
// it passes {"public.orders": {...}} as {"public": {"orders": {...}}}.
func (s keywords) rejoinDots(values map[string]any) map[string]any {
	properties := s.child("additionalProperties").child("properties")
	if properties == nil {
		return values
	}
	joined, variants := map[string]any{}, s.child("additionalProperties").variants()
	var add func(key string, value any)
	add = func(key string, value any) {
		members, hasMembers := value.(map[string]any)
		own := maps.Clone(members)
		for name, member := range members {
			if _, isVariant := variants[name]; isObject(member) && !isVariant && !properties.child(name).takesObject() {
				delete(own, name)
				add(key+"."+name, member)
			}
		}
		switch earlier, repeated := joined[key].(map[string]any); {
		case !hasMembers:
			joined[key] = value
		case repeated:
			maps.Copy(earlier, own)
		case len(own) > 0 || len(members) == 0:
			joined[key] = own
		}
	}
	for key, value := range values {
		add(key, value)
	}
	return joined
}

func (s keywords) takesObject() bool {
	several, _ := s["type"].([]any)
	return s.text("type") == "object" || slices.Contains(several, "object")
}
