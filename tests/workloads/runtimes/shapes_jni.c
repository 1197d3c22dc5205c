/* The native half of Shapes.java. It works a little, and then calls Java again. */
#include <jni.h>

__attribute__((noinline)) static jlong native_work(jlong seed)
{
    volatile unsigned long x = (unsigned long)seed;
    for (int i = 0; i < 500; i++)
        x = x * 31 + 1;
    return (jlong)x;
}

JNIEXPORT jlong JNICALL Java_Shapes_outward(JNIEnv *env, jclass class, jlong x);

JNIEXPORT jlong JNICALL Java_Shapes_outward(JNIEnv *env, jclass class, jlong x)
{
    jmethodID inward = (*env)->GetStaticMethodID(env, class, "inward", "(J)J");
    return (*env)->CallStaticLongMethod(env, class, inward, native_work(x)) ^ 1;
}
