// The stand-in driver, with 2D textures added to its count of device memory.
#define cuArrayCreate_v2 create_uncounted
#define cuArrayDestroy destroy_uncounted
#include STAND_IN
#undef cuArrayCreate_v2
#undef cuArrayDestroy

// At most four float channels to a texel. An array begins with its width and height.
static long texture_bytes(size_t* array) { return array[0] * array[1] * 16; }

int cuArrayCreate_v2(void** array, size_t* shape) {
  int status = create_uncounted(array, shape);
  live += texture_bytes(*array);
  if (live > peak) peak = live;
  return status;
}

int cuArrayDestroy(size_t* array) {
  live -= texture_bytes(array);
  return destroy_uncounted(array);
}
