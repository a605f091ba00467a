package geo

import "math"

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

// ListWithinLongitudes returns, in a buffer as long as lons, the indexes from one on of those that the shape may reach.
func ListWithinLongitudes(shape Shape, buffer []int32, lons []int64, from int) []int32 {
	west, east, count := int64(math.MaxInt32), int64(math.MinInt32), 0
	for _, r := range shape.Bounds() {
		west, east = min(west, r.West), max(east, r.East)
	}
	for i, lon := range lons[from:] {
		buffer[count] = int32(from + i)
		count += int(^uint64((lon-west)|(east-lon)) >> 63)
	}
	return buffer[:count]
}
