package geo

// KeepInside filters, in place, a list of indexes into columns of positions, down to those in a shape.
func KeepInside(shape Shape, indexes []int32, lons, lats []int64) []int32 {
	count, lats := 0, lats[:len(lons)]
	if box, isBox := shape.(Box); isBox && len(box) == 1 {
		// The usual shape needs no call and no branch for each point.
		r := box[0]
		for _, i := range indexes {
			indexes[count] = i
			count += int(^uint64((lons[i]-r.West)|(r.East-lons[i])|(lats[i]-r.South)|(r.North-lats[i])) >> 63)
		}
		return indexes[:count]
	}
	for _, i := range indexes {
		if indexes[count] = i; shape.Contains(int32(lons[i]), int32(lats[i])) {
			count++
		}
	}
	return indexes[:count]
}
