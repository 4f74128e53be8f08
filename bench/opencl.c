/* Times pocl.countred on PIXELS pixels: launch and read, after a write if asked. Prints the median
 * seconds for each line of its input, so that the caller can interleave its own runs. */
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec * 1e-9;
}

static int ascending(const void *a, const void *b) {
    return (*(double *)a > *(double *)b) - (*(double *)a < *(double *)b);
}

int main(int argc, char **argv) {
    size_t pixels = atol(argv[1]), bytes = 4 * pixels;
    int writes = atoi(argv[2]), runs;
    cl_uint *frame = malloc(bytes), expected = 0, count;
    for (size_t i = 0; i < pixels; i++) expected += ((frame[i] = rand()) & 0xFF) > 100;

    cl_platform_id platform;
    cl_device_id device;
    clGetPlatformIDs(1, &platform, NULL);
    clGetDeviceIDs(platform, CL_DEVICE_TYPE_CUSTOM, 1, &device, NULL);
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_command_queue queue = clCreateCommandQueueWithProperties(context, device, NULL, NULL);
    cl_program program =
        clCreateProgramWithBuiltInKernels(context, 1, &device, "pocl.countred", NULL);
    cl_kernel kernel = clCreateKernel(program, "pocl.countred", NULL);
    cl_mem input = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, bytes, frame, NULL);
    cl_mem output = clCreateBuffer(context, 0, sizeof count, NULL, NULL);
    clSetKernelArg(kernel, 0, sizeof input, &input);
    clSetKernelArg(kernel, 1, sizeof output, &output);

    while (scanf("%d", &runs) == 1) {
        double times[runs];
        for (int run = 0; run < runs; run++) {
            double began = now();
            cl_int code = 0;
            if (writes) code |= clEnqueueWriteBuffer(queue, input, 0, 0, bytes, frame, 0, NULL, NULL);
            code |= clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &pixels, NULL, 0, NULL, NULL);
            code |= clEnqueueReadBuffer(queue, output, 1, 0, sizeof count, &count, 0, NULL, NULL);
            times[run] = now() - began;
            if (code || count != expected) return 1;
        }
        qsort(times, runs, sizeof *times, ascending);
        printf("%.9f\n", times[runs / 2]);
        fflush(stdout);
    }
    return 0;
}
