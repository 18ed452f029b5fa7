// The elements within a unit of up to 16 bytes, as bits. Each has ELEMENT bytes.

FUNCTION uint4 element_in(uint4 unit, int i) {
#if ELEMENT == 16
  return unit;
#elif ELEMENT == 8
  return i == 0 ? make_uint4(unit.x, unit.y, 0u, 0u) : make_uint4(unit.z, unit.w, 0u, 0u);
#else
  int place = i * ELEMENT / 4;
  uint word = place == 0 ? unit.x : place == 1 ? unit.y : place == 2 ? unit.z : unit.w;
  return make_uint4(word >> (i * ELEMENT % 4 * 8) & 0xffffffffu >> (32 - ELEMENT * 8), 0u, 0u, 0u);
#endif
}

// A unit of zeros but for element i.
FUNCTION uint4 placed(uint4 element, int i) {
#if ELEMENT == 16
  return element;
#elif ELEMENT == 8
  return i == 0 ? element : make_uint4(0u, 0u, element.x, element.y);
#else
  int place = i * ELEMENT / 4;
  uint word = element.x << (i * ELEMENT % 4 * 8);
  return make_uint4(place == 0 ? word : 0u, place == 1 ? word : 0u, place == 2 ? word : 0u,
                    place == 3 ? word : 0u);
#endif
}
